"""Fine-tunes a transformer from the Hugging Face hub, in Plait and in PyTorch, on the same batches.

    python examples/finetune_transformer.py [--model NAME] [--steps N]

The model is exported as for inference, and learns which of four topics a made-up sentence is about.
The script fails if the two losses part ways. It needs torch, transformers and onnxscript.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

import plait

TOPICS = [
    "violin chorus melody drummer opera guitar concert trumpet",
    "noodles oven garlic recipe soup bakery pepper dessert",
    "referee goal marathon stadium tennis league coach medal",
    "galaxy comet orbit telescope planet nebula rocket eclipse",
]
FRAMES = [
    "Nobody mentioned the {} yesterday.",
    "She wrote a long letter about the {}, and never sent it.",
    "What became of the {}?",
    "After a week of rain, the {} was all that we talked about.",
]
ROWS, RATE, CLIP, TOLERANCE = 16, 1e-4, 1.0, 1e-3


def batches(tokenizer: Any, count: int) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each is padded to its own longest sentence, so the shapes change."""
    generator = random.Random(0)
    for _ in range(count):
        labels = [generator.randrange(len(TOPICS)) for _ in range(ROWS)]
        words = [generator.choice(TOPICS[label].split()) for label in labels]
        sentences = [generator.choice(FRAMES).format(word) for word in words]
        tokens = tokenizer(sentences, padding=True, return_tensors="pt")
        yield {name: tokens[name] for name in ("input_ids", "attention_mask")}, torch.tensor(labels)


def export(model: Any, feeds: dict[str, Any], path: Path) -> None:
    sizes = {name: {0: "rows", 1: "tokens"} for name in feeds}
    torch.onnx.export(model, (), path, kwargs=feeds, dynamic_shapes=sizes, verbose=False)


def torch_step(model: Any, optimizer: Any, feeds: dict[str, Any], labels: Any) -> float:
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(**feeds).logits, labels)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP)
    optimizer.step()
    return float(loss.item())


def compare(model: Any, trainer: plait.Trainer, data: list[tuple[dict[str, Any], Any]]) -> float:
    """Prints both losses at each step, and returns their greatest difference."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=RATE)
    differences, our_seconds, their_seconds = [], [], []
    print("step     Plait   PyTorch")
    for step, (feeds, labels) in enumerate(data, 1):
        start = time.perf_counter()
        ours = trainer.step(feeds, labels)
        middle = time.perf_counter()
        theirs = torch_step(model, optimizer, feeds, labels)
        our_seconds.append(middle - start)
        their_seconds.append(time.perf_counter() - middle)
        differences.append(abs(ours - theirs))
        print(f"{step:4}  {ours:8.5f}  {theirs:8.5f}", flush=True)
    medians = (1e3 * statistics.median(seconds) for seconds in (our_seconds, their_seconds))
    print("  ms  {:8.1f}  {:8.1f}".format(*medians))
    return float(torch.tensor(differences).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()

    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        options.model, num_labels=len(TOPICS), ignore_mismatched_sizes=True
    ).eval()  # without dropout, which the two would draw differently
    for parameter in model.parameters():
        if not parameter.any():  # the exporter would drop the new head's bias of zeros
            torch.nn.init.normal_(parameter, std=0.01)
    data = list(batches(transformers.AutoTokenizer.from_pretrained(options.model), options.steps))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export(model, data[0][0], path)
        worst = compare(model, plait.Trainer(path, plait.AdamW(RATE), clip=CLIP), data)
    print(f"the losses differ by at most {worst:.1e}")
    sys.exit(0 if worst <= TOLERANCE else 1)


if __name__ == "__main__":
    main()

"""Times Plait beside its peers, or beside itself with one part left out."""

import argparse
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from bench import ablation, parts, training, zoo
from bench.contest import Effort, Score, contest
from bench.contestant import Engine

EXAMPLES = """examples:
  ./dev bench                           the eight headline models, beside ONNX Runtime
  ./dev bench --families --batch 1 8    the other families
  ./dev bench --hub                     trained voices, Whisper, T5 and DETR, from Hugging Face
  ./dev bench resnet18 --ablate         what each plugin and option is worth
  ./dev bench minilm --try fuser_cpu.compiler=tcc
  ./dev bench --train                   gradients and optimiser steps, beside PyTorch
  ./dev bench --parts                   what bulking, oneDNN's reuse and sparse gradients are worth
"""


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("models", nargs="*", help=f"any of: {', '.join(zoo.ALL)}")
    add("--families", action="store_true", help="the further architectures")
    add("--hub", action="store_true", help="the trained models")
    add("--batch", type=int, nargs="+", default=[1], metavar="N")
    add("--folder", type=Path, help="your own models, as NAME/model.onnx and NAME/inputs.npz")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    add("--openvino", action="store_true", help="a second peer")
    add("--pipeline", metavar="FILE|NAME")
    add_key = partial(add, type=setting, action="append", default=[], metavar="SECTION.KEY=VALUE")
    add_key("--set", help="change one key of the pipeline")
    add_key("--try", dest="trials", help="compare with this change, not with peers")
    add("--ablate", action="store_true", help="leave out each plugin and option in turn")
    add("--train", action="store_true", help="time training, beside PyTorch eager")
    add("--parts", nargs="*", choices=parts.PARTS, help="time these parts of training, or all")
    add("--rounds", type=int, default=5, metavar="N")
    add("--seconds", type=float, default=0.4, metavar="S", help="for one engine in one round")
    add("--starts", type=int, metavar="N", help="cold starts to take the median of")
    add("--json", type=Path, metavar="FILE", help="also save the figures")
    args = parser.parse_args()

    if args.folder:
        known = sorted(path.parent.name for path in args.folder.glob("*/model.onnx"))
        default = known
    else:
        known = list(zoo.ALL)
        default = list(zoo.HUB if args.hub else zoo.FAMILIES if args.families else zoo.HEADLINE)
    if unknown := set(args.models) - set(known):
        parser.error(f"no model {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    args.models = args.models or default
    if not args.models:
        parser.error(f"{args.folder} holds no NAME/model.onnx")
    if args.train and (args.folder or zoo.HUB.keys() & args.models):
        parser.error("--train needs PyTorch's own modules, so it takes no --folder or --hub model")
    if min(args.rounds, args.threads, *args.batch) < 1:
        parser.error("--rounds, --threads and --batch are at least 1")
    return args


def model_folders(args: argparse.Namespace) -> list[Path]:
    if args.folder:
        return [args.folder / name for name in args.models]
    folders = (zoo.exported(name, batch) for batch in args.batch for name in args.models)
    return list(dict.fromkeys(folders))


def our_engine(args: argparse.Namespace) -> Engine:
    return Engine("plait", "plait", args.threads, args.pipeline, dict(args.set))


def contests(args: argparse.Namespace) -> tuple[list[list[Engine]], Effort]:
    """Who meets whom. Plait comes first in each."""
    ours = our_engine(args)
    effort = Effort(args.rounds, args.seconds, args.starts or 3)
    rivals = [ablation.changed(ours, f"{key}={value}", {key: value}) for key, value in args.trials]
    rivals += ablation.variants(ours) if args.ablate else []
    if rivals:
        return [[ours, rival] for rival in rivals], replace(effort, starts=args.starts or 1)
    peers = ["onnxruntime"] + ["openvino"] * args.openvino
    return [[ours, *(Engine(peer, peer, args.threads) for peer in peers)]], effort


def print_row(model: str, label: str, score: Score) -> None:
    print(
        f"{model:28}{label:30}{score.ms:9.2f}{score.slowdown:10.2f}{score.start_ms:10.0f}"
        f"{score.peak_mb:9.0f}{score.error:9.0e}{'' if score.agrees else '  DISAGREES'}",
        flush=True,
    )


def print_summary(table: dict[str, dict[str, Score]]) -> None:
    labels = dict.fromkeys(label for scores in table.values() for label in scores)
    print("\nOver Plait's, as geometric means:")
    for label in list(labels)[1:]:
        pairs = [(scores["plait"], scores[label]) for scores in table.values() if label in scores]
        times = [theirs.slowdown for _, theirs in pairs]
        start = geometric_mean(theirs.start_ms / ours.start_ms for ours, theirs in pairs)
        memory = geometric_mean(max(b.peak_mb, 1) / max(a.peak_mb, 1) for a, b in pairs)
        print(
            f"{label:30}time {geometric_mean(times):.2f} ({min(times):.2f} to {max(times):.2f}),"
            f"  start {start:.2f},  memory {memory:.2f},  on {len(pairs)} of {len(table)} models"
        )


Figures = Mapping[str, object]


def time_inference(args: argparse.Namespace) -> tuple[Figures, int]:
    """Also gives the number of faults."""
    folders = model_folders(args)
    fields, effort = contests(args)
    table: dict[str, dict[str, Score]] = {folder.name: {} for folder in folders}
    faults = 0
    print(f"{'model':28}{'engine':30}   run ms  vs plait  start ms  peak MB    error")
    for folder in folders:
        scores = table[folder.name]
        for engines in fields:
            try:
                results = contest(engines, folder, effort)
            except Exception as error:  # each library has classes of its own
                print(f"{folder.name:28}{engines[-1].label:30}FAILED: {error}", flush=True)
                faults += 1
                continue
            for engine, score in zip(engines, results, strict=True):
                if engine.label not in scores:
                    print_row("" if scores else folder.name, engine.label, score)
                    scores[engine.label] = score
                    faults += not score.agrees
    print_summary(table)
    return table, faults


def main() -> int:
    args = parse_arguments()
    effort = Effort(args.rounds, args.seconds, starts=1)
    table: Figures
    if args.parts is not None:
        table, faults = parts.compare(args.parts or parts.PARTS, our_engine(args), effort), 0
    elif args.train:
        table, faults = training.compare(args.models, args.batch, our_engine(args), effort)
    else:
        table, faults = time_inference(args)
    if args.json:
        args.json.write_text(json.dumps(table, default=asdict, indent=2) + "\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

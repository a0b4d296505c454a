"""torch.compile(backend="plait") as a user meets it: models, weights and sizes that change, and
what stays in PyTorch."""

import copy
import gc
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

torch = pytest.importorskip("torch")
nn = torch.nn

import plait  # noqa: E402
from compiling import assert_close, check, floats, fresh_compiler, learnable  # noqa: E402, F401
from plait.torch import explain, recording  # noqa: E402


def compiled(model: Any, **options: Any) -> Any:
    return torch.compile(model, backend="plait", **options)


def small_network() -> Any:
    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(144, 32))


def counters(model: Any, *inputs: Any) -> Any:
    with recording() as report:
        model(*inputs)
    (graph,) = report.graphs
    return graph.counters


# ---- Weights


def test_training_follows_eager_pytorch() -> None:
    """With dropout from the same seed, running statistics, and a batch size that changes."""
    states = []
    for is_compiled in (False, True):
        torch.manual_seed(0)
        model = small_network()
        call = compiled(model) if is_compiled else model
        optimiser = torch.optim.SGD(model.parameters(), lr=0.05)
        for batch in (4, 4, 7, 9):
            optimiser.zero_grad()
            call(floats(batch, 3, 8, 8)).square().mean().backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            states.append([model.state_dict(), call(floats(2, 3, 8, 8))])
    assert_close(states[1], states[0])


def _replace_data(model: Any) -> None:
    model[6].weight.data = floats(32, 144)


def _write_one_element(model: Any) -> None:
    model[6].weight[5, 7] = 9


def _write_through_numpy(model: Any) -> None:
    model[0].bias.detach().numpy()[3] = 9


CHANGES: list[Callable[[Any], Any]] = [
    _write_one_element,
    _write_through_numpy,
    _replace_data,
    lambda model: model.load_state_dict(small_network().state_dict()),
    lambda model: model[6].weight.data.mul_(2),
    lambda model: model[1].train()(floats(4, 16, 2, 2)),
    lambda model: setattr(model[6], "bias", nn.Parameter(floats(32))),
]


@torch.no_grad()
def test_a_change_of_weights_is_seen() -> None:
    x = floats(2, 3, 8, 8)
    for change in CHANGES:
        model = small_network().eval()
        call = compiled(model)
        for _ in range(3):
            assert_close(call(x), model.eval()(x))
            change(model)
            model.eval()


@torch.no_grad()
def test_weights_that_hold_still_are_packed_once() -> None:
    model, x = small_network().eval(), floats(2, 3, 8, 8)
    call = compiled(model)
    first = counters(call, x)
    assert first["weights_packed"] > 0
    assert counters(call, x) == first

    model[6].weight += 1
    assert counters(call, x)["weights_packed"] < first["weights_packed"]
    for _ in range(20):
        assert_close(call(x), model(x))
    assert counters(call, x)["weights_packed"] == first["weights_packed"]


class LargeWeights(nn.Module):  # type: ignore[name-defined]
    """Each is larger than a piece of the hash. The convolution's has strides with gaps."""

    def __init__(self) -> None:
        super().__init__()
        self.table, self.once = nn.Embedding(300, 300), nn.Linear(300, 300)
        self.twice = nn.Linear(300, 300)
        self.filters = nn.Parameter(floats(301, 600, 1, 1)[:, ::2] / 20)

    def forward(self, tokens: Any) -> Any:
        x = self.twice(self.twice(self.once(self.table(tokens))))
        return nn.functional.conv2d(x[..., None, None], self.filters)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("weights", ["checked", "live"])
def test_a_write_that_pytorch_does_not_record_is_seen(mode: Any, weights: str) -> None:
    """Each is to one element, and meets weights that have held still."""
    tokens = torch.tensor([0, 7, 250, 299])
    with mode():
        for place in (0, 0), (7, 123), (250, 31), (-1, -1):
            model = LargeWeights()
            call = compiled(model, options={"weights": weights})
            call(tokens)
            for weight in model.table.weight, model.once.weight, model.twice.weight, model.filters:
                weight.data.numpy()[place] += 1
                assert_close(call(tokens), model(tokens))


@torch.no_grad()
def test_a_large_weight_that_is_read_once_is_packed_only_if_frozen() -> None:
    model, x = nn.Linear(300, 300), floats(8, 300)
    frozen = compiled(model, options={"weights": "frozen"})
    assert counters(compiled(model), x)["weights_packed"] == 0
    assert counters(frozen, x)["weights_packed"] > 0
    assert_close(frozen(x), model(x))
    model.weight.data = floats(300, 300) / 20
    assert_close(frozen(x), model(x))


def test_modules_that_share_a_graph_keep_their_own_weights() -> None:
    with torch.inference_mode():
        models, x = [small_network().eval() for _ in range(3)], floats(2, 3, 8, 8)
        for model in models * 2:
            assert_close(compiled(model)(x), model(x))


@torch.no_grad()
def test_weights_are_freed_with_their_module() -> None:
    model = nn.Linear(64, 64)
    other = copy.deepcopy(model)
    for each in (other, model):
        compiled(each)(floats(2, 64))
    memory = weakref.ref(model.weight.untyped_storage())
    del model, each
    gc.collect()
    assert memory() is None


# ---- Calls


@torch.no_grad()
def test_changing_sizes_compile_nothing() -> None:
    model = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True, activation=nn.SiLU()).eval()
    call = compiled(model, dynamic=True)
    first = counters(call, floats(2, 5, 32))
    for x in floats(3, 9, 32), floats(6, 70, 32):
        assert_close(call(x), model(x))
        now = counters(call, x)
        for name in "passes_run", "kernels_compiled", "weights_packed":
            assert now[name] == first[name] > 0


def test_integer_arguments_may_change() -> None:
    def apply(x: Any, n: int, factor: float) -> Any:
        return (x + n) * factor, x[:n] + 1

    call, x = compiled(apply), floats(6)
    for n in (2, 3, -4, 5):
        assert_close(call(x, n, n / 3), apply(x, n, n / 3))


def test_inputs_may_be_strided_mutated_and_aliased() -> None:
    def apply(a: Any, b: Any, c: Any) -> Any:
        a.mul_(2)
        y = b + c
        return a, y, y.t(), y.clone()

    results = []
    for call in (apply, compiled(apply)):
        base, row = torch.arange(24.0).view(4, 6), torch.arange(4.0).expand(3, 4)
        outputs = call(base[0], base.t()[::2], row)
        outputs[0].add_(1)
        outputs[1].zero_()
        results.append([base, outputs])
    assert_close(results[1], results[0])


def test_results_have_the_strides_of_eager_pytorch() -> None:
    def apply(x: Any) -> Any:
        y = x.sin()
        return y, y.as_strided((5,), (3,)) * 2

    x = floats(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    check(apply, x, left="as_strided")
    assert compiled(apply)(x)[0].stride() == x.stride()


def test_the_thread_count_is_pytorchs(monkeypatch: pytest.MonkeyPatch) -> None:
    models, parse = [], plait._core.parse

    def spy(*arguments: Any) -> Any:
        models.append(parse(*arguments))
        return models[-1]

    call, before = compiled(lambda x: x.cos()), torch.get_num_threads()
    call(floats(3))
    monkeypatch.setattr(plait._core, "parse", spy)
    torch.set_num_threads(before + 1)
    try:
        call(floats(3))
    finally:
        torch.set_num_threads(before)
    assert [model.threads() for model in models] == [before + 1]


# ---- What stays in PyTorch


def test_explain_says_what_stays_and_why() -> None:
    def apply(x: Any) -> Any:
        y = torch.fft.fft(x.sin()).abs() + x.cos().lgamma()
        torch._dynamo.graph_break()
        return y * 2

    report = explain(apply, floats(8))
    reasons = {each.operator: each.reason for each in report.left}
    assert "no rule" in reasons["aten.lgamma.default"]
    assert "complex64" in reasons["aten.abs.default"]
    assert all(each.source.startswith(__file__) for each in report.left)
    assert [graph.regions for graph in report.graphs] == [2, 1]
    assert "graph_break" in str(report)


def test_gradients_cross_what_stays() -> None:
    x = floats(8).abs() + 1
    check(lambda x: (x * 2).lgamma().tanh() * x, *learnable(x), left="lgamma digamma")


def test_a_pool_that_stays_has_a_gradient() -> None:
    left = "max_pool2d_with_indices max_pool2d_backward"
    check(nn.MaxPool2d(2), *learnable(floats(3, 4, 6)), left=left)


def test_other_devices_stay() -> None:
    (left,) = explain(lambda x: x.sin(), torch.empty(3, device="meta")).left
    assert "meta" in left.reason


def test_sizes_that_depend_on_data_stay() -> None:
    def apply(x: Any) -> Any:
        return x[x > 0].exp().sum() + x * x.argmax().item()

    x = floats(9)
    assert_close(compiled(apply, fullgraph=True)(x), apply(x))


@pytest.mark.parametrize("index", [-1, 4])
def test_a_bad_index_raises_what_pytorch_raises(index: int) -> None:
    call = compiled(nn.Embedding(4, 2))
    with pytest.raises(IndexError):
        call(torch.tensor([index]))
    assert call(torch.tensor([3])).shape == (1, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frozen": True}, "no option 'frozen'"),
        ({"weights": False}, "must be one of"),
        ({"pipeline": Path("absent.ini")}, "absent.ini"),
    ],
)
def test_a_bad_option_is_refused(options: dict[str, Any], words: str) -> None:
    with pytest.raises(Exception, match=words):
        compiled(lambda x: x + 1, options=options)(floats(2))


# ---- Families of models

TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "vocab_size": 50}
LANGUAGE_MODELS = {
    "Bert": {**TINY, "intermediate_size": 64},
    "GPT2": {**TINY, "bos_token_id": 0, "eos_token_id": 0},
    "Llama": {**TINY, "intermediate_size": 64, "num_key_value_heads": 2},
}


@pytest.mark.parametrize("family", LANGUAGE_MODELS)
@torch.no_grad()
def test_language_models_run_whole(family: str) -> None:
    transformers = pytest.importorskip("transformers")
    config = getattr(transformers, f"{family}Config")(**LANGUAGE_MODELS[family], use_cache=False)
    model = getattr(transformers, f"{family}Model")(config).eval()
    mask = torch.arange(7) < torch.tensor([[7], [4]])
    tokens = torch.randint(50, (2, 7))
    check(lambda *inputs: model(inputs[0], attention_mask=inputs[1])[0], tokens, mask.long())


def test_recurrent_cells_train() -> None:
    lstm, gru = nn.LSTMCell(4, 4), nn.GRUCell(4, 4)
    check(lambda x: gru(x, lstm(x, lstm(x))[0]), *learnable(floats(3, 4)))

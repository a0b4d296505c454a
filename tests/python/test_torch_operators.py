"""The rules for ATen's operators, against eager PyTorch. A compilation is slow, so each test puts
many cases in one graph."""

import math
from typing import Any

import pytest

torch = pytest.importorskip("torch")
fn = torch.nn.functional

from compiling import check, floats, fresh_compiler, learnable  # noqa: E402, F401

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 7, -30, 30, math.inf, -math.inf, math.nan]


def test_functions_of_one_number_keep_special_values() -> None:
    names = """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor isfinite
        isinf isnan log log10 log1p log2 logical_not nan_to_num neg reciprocal relu round rsqrt
        sigmoid sign sin sinh sqrt square tan tanh trunc""".split()  # noqa: SIM905
    functions = [getattr(torch, name) for name in names]
    functions += [fn.elu, fn.hardsigmoid, fn.leaky_relu, fn.relu6, fn.silu, fn.softplus]

    def apply(x: Any, n: Any) -> Any:
        powers = [x**exponent for exponent in (0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.7)]
        bounded = x.clamp(-1, 2), x.clamp(min=3, max=1), x.clamp(max=x.flip(0)), n.clamp(min=0.5)
        whole = n.abs(), n.floor(), n.sign(), n.exp(), n.isinf(), ~n, n**2, 2.0**n
        return [f(x) for f in functions], powers, bounded, whole

    check(apply, torch.tensor(SPECIAL), torch.arange(-3, 4))


def test_division_rounds_as_pytorch_does() -> None:
    def divide(*pairs: Any) -> Any:
        return [
            (a / b, a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"), a // 2, a % -3)
            for a, b in pairs
        ]

    n, x = torch.arange(-7, 8), torch.tensor(SPECIAL)
    check(divide, (n[:, None], torch.tensor([-3, -1, 2, 5])), (x[:, None], x), (n.int(), x))


def test_operands_are_promoted() -> None:
    dtypes = torch.bool, torch.uint8, torch.int32, torch.float16, torch.bfloat16, torch.float64
    tensors = [(floats(4).abs() * 3).floor().to(dtype) for dtype in dtypes]

    def combine(xs: list[Any], scalar: Any) -> Any:
        pairs = [(a, b) for i, a in enumerate(xs) for b in (a.flip(0), xs[i - 1], scalar, 2, 1.5)]
        results = [(a + b, a * b, a < b, a == b) for a, b in pairs]
        a, b = xs[0], xs[2]
        logic = a & b, a | ~a, b ^ 5, a.logical_and(b), torch.where(a, b, 0.5), a.maximum(b)
        return results, logic, torch.cat(xs[:4]), b.add(b, alpha=3), 1 - b, xs[3].to(torch.int8)

    check(combine, tensors, torch.tensor(2.0, dtype=torch.float64))


def reductions(x: Any) -> Any:
    sums = x.sum(), x.sum((0, -1), keepdim=True), x.mean(-2), x.prod(1), x.cumsum(-1)
    norms = x.norm(dim=-1), x.var(1), x.std((0, 2), correction=0), x.logsumexp(-1)
    truths = (x > 0).any(1), (x > 0).all(), (x > 0).sum(0), (x > 0).cumsum(1)
    extremes = x.amax(-1), x.max(-1), x.min(0, keepdim=True), x.argmax(-1), x.sort(-1), x.topk(2)
    return sums, norms, truths, extremes, x.softmax(-1), x.log_softmax(0)


def movements(x: Any) -> Any:
    x = x + 1
    slices = x[:, 1:], x[..., ::2], x[-1], x[:, -9:9, -1], x[:, 3:1], x.flip(0, -1), x[None]
    pieces = x.split(2, -1), x.chunk(2, 0), x.unbind(-1), x.roll(1, -1), x.repeat(2, 1, 1, 2)
    joined = torch.cat([x, x * 2], -2), torch.stack([x, -x], -1), x.tril(-1), x.triu()
    views = x.transpose(-1, 0).flatten(1), x.permute(1, -1, 0), x[:1].expand(2, -1, -1, -1)
    written = x.clone()
    written[:, 1:2], written[-1], written[..., ::2] = 5, x[0] * 3, x[..., ::2] * 2
    padded = fn.pad(x, (1, 2, 1, 0), value=3), fn.pad(x, (-1, 1))
    made = torch.arange(x.shape[0], 20, 3), torch.arange(0, 1, 0.3), x.new_full(x.shape[1:], 2)
    return [y * 2 for y in (*slices, *views)], pieces, joined, written, padded, made


@pytest.mark.parametrize("function", [reductions, movements])
def test_axes(function: Any) -> None:
    check(function, *learnable(floats(3, 4, 5)))


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("function", [reductions, movements])
def test_axes_of_an_empty_tensor(function: Any) -> None:
    check(function, floats(3, 0, 5))


def test_axes_of_symbolic_sizes() -> None:
    def apply(x: Any) -> Any:
        rows, half = x.shape[0] * x.shape[1], x.shape[2] // 2
        return x.reshape(rows, -1)[1:, half:].var(0) / rows, x.tril()[-1] + torch.arange(half).sum()

    check(apply, *learnable(floats(3, 4, 5)), dynamic=True)


def test_scalars_have_an_axis_to_name() -> None:
    check(lambda x: (x.sum(0), x.max(-1), x.argmax(), x.cumsum(0), x.any(0), x.flip(0)), floats())


def test_indexing() -> None:
    def apply(x: Any, i: Any, j: Any) -> Any:
        places = i.expand(2, 4, 3)
        read = x[i], x[:, -j], x[:, i, j], x[i, :, j], x[..., j, i], x.index_select(-1, i)
        rows = fn.embedding(j, x[0], padding_idx=1), x.gather(2, places)
        scattered = (
            x.scatter(2, places, 1.5),
            x.scatter_add(2, places, x[1:, :, 2:]),
            x.index_add(0, i, x),
        )
        put, masked = x.clone(), x.clone()
        put[:, i, j], put[i, :, -1] = x[0, 0, :3], 2
        masked[x[..., 0] > 0] = 4
        return read, rows, scattered, put, masked, x.index_put((i * 0,), x, accumulate=True)

    check(apply, *learnable(floats(3, 4, 5), torch.tensor([2, 0, 1]), torch.tensor([[1], [3]])))


def test_products_activations_and_losses() -> None:
    def apply(x: Any, w: Any, labels: Any) -> Any:
        y = fn.linear(x, w, w[:, 0])
        products = x @ x.mT, x[0] @ w[0], w[0] @ w[1], torch.addmm(y[0], x[0], w.T, beta=2, alpha=3)
        curves = fn.gelu(y), fn.gelu(y, approximate="tanh"), fn.hardswish(y), fn.mish(y), y.tanh()
        losses = (
            fn.cross_entropy(y.flatten(0, 1), labels, label_smoothing=0.1),
            fn.binary_cross_entropy_with_logits(y, y.detach().sigmoid() / 2),
            fn.mse_loss(y[0], y[1]),
            fn.smooth_l1_loss(y[0], y[1]),
        )
        return products, curves, losses

    check(apply, *learnable(floats(2, 3, 4), floats(5, 4), torch.tensor([0, 4, -100, 2, 1, 1])))


def test_convolutions_pools_and_norms() -> None:
    def apply(x: Any, w: Any, b: Any) -> Any:
        convolved = (
            fn.conv2d(x, w, b, stride=2, padding=(1, 2), dilation=(2, 1), groups=2),
            fn.conv1d(x[:, :2, 0], w[:, :, 0], padding=1),
            fn.conv_transpose2d(x, w, b[:2], stride=2, padding=1, output_padding=1),
        )
        pooled = (
            fn.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            fn.max_pool2d(x, 2, return_indices=True),
            fn.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            fn.adaptive_avg_pool2d(x, (2, 3)),
            fn.interpolate(x, scale_factor=2),
            fn.interpolate(x, (5, 7), mode="bilinear"),
        )
        norms = (
            fn.layer_norm(x, x.shape[-2:]),
            fn.group_norm(x, 2, b, -b),
            fn.instance_norm(x),
            fn.rms_norm(x, [6]),
            fn.batch_norm(x, b.detach(), b.detach().exp(), b, None),
        )
        return convolved, pooled, norms

    check(apply, *learnable(floats(2, 4, 8, 6), floats(4, 2, 3, 3), floats(4)))


@pytest.mark.parametrize("trains", [False, True])
def test_attention(trains: bool) -> None:
    def apply(q: Any, k: Any, v: Any, mask: Any) -> Any:
        attend = fn.scaled_dot_product_attention
        return (
            attend(q, k, v, is_causal=True),
            attend(q, k, v, mask, scale=0.3),
            attend(q, k[:, :2], v[:, :2], enable_gqa=True),
            attend(q, k, v, torch.stack([mask, ~mask] * 2)[None]),
            attend(q[0], k[0], v[0], mask),
        )

    mask = floats(3, 5) > 0
    mask[1] = False
    inputs = floats(2, 4, 3, 8), floats(2, 4, 5, 8), floats(2, 4, 5, 8), mask
    check(apply, *(learnable(*inputs) if trains else inputs))


def test_dropout_draws_eager_s_mask_in_any_layout() -> None:
    check(
        lambda x: fn.dropout(x.permute(1, 2, 0) * 2, 0.3), floats(4, 5, 6), left="empty bernoulli"
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_are_rounded_where_eager_rounds_them(dtype: Any) -> None:
    def apply(x: Any, large: Any, w: Any, bias: Any) -> Any:
        rests = (x * 1000) % 6.2831853, (x + 1).fmod(0.1)
        products = fn.linear(w[None], w, bias), torch.addmm(bias, w, w, alpha=0.001, beta=0)
        return x * large, (x * 1000) / large, rests, products

    x, w = torch.tensor([0.5, 0.001, 0], dtype=dtype), torch.full((4, 4), 150, dtype=dtype)
    check(apply, x, torch.tensor(70000.0), w, torch.full((4,), -60000, dtype=dtype))


def test_as_strided_sees_the_gaps_that_a_scatter_keeps() -> None:
    def apply(x: Any) -> Any:
        return x.slice_scatter(x[:1] * 2, 0, 0, 1).as_strided((2, 2), (8, 2)) + 1

    check(apply, torch.arange(32.0).view(4, 8)[:, ::2], left="as_strided slice_scatter")

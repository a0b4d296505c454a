"""Convolutions, pooling, resizing and normalisations."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from plait.torch._text import Operand, Size, Value, require
from plait.torch.rules.table import Call, Results, rule, widened


def _window(
    rank: int, stride: list[int], padding: list[int], dilation: list[int]
) -> dict[str, Any]:
    return {
        "strides": _for_each_axis(stride, rank),
        "pads": _for_each_axis(padding, rank) * 2,
        "dilations": _for_each_axis(dilation, rank),
    }


def _for_each_axis(setting: int | list[int], rank: int) -> list[int]:
    listed = setting if isinstance(setting, list) else [setting]
    return listed * rank if len(listed) == 1 else listed


def _all_but_channels(x: Value) -> list[int]:
    return [0, *range(2, x.rank)]


# ---- Convolutions


@rule("convolution")
def _convolution(g: Call, x: Value, w: Value, bias: Value | None, *settings: Any) -> Value:
    *window, is_transposed, extra, groups = settings
    attrs = _window(x.rank - 2, *window) | {"group": groups}
    if is_transposed:
        return g.ConvTranspose(
            x, w, bias, output_padding=_for_each_axis(extra, x.rank - 2), **attrs
        )
    return g.Conv(x, w, bias, **attrs)


@rule("convolution_backward")
def _convolution_backward(g: Call, dy: Value, x: Value, w: Value, *settings: Any) -> Results:
    _, *window, is_transposed, _, groups, _ = settings
    attrs = _window(x.rank - 2, *window) | {"group": groups}
    if is_transposed:
        dx = g.Conv(dy, w, **attrs)
        dw = g.node("plait.ConvWeightGradient", x, dy, w, **attrs)
    else:
        dx = g.node("plait.ConvInputGradient", dy, w, x, **attrs)
        dw = g.node("plait.ConvWeightGradient", dy, x, w, **attrs)
    return dx, dw, g.ReduceSum(dy, _all_but_channels(dy), keepdims=0)


# ---- Pooling and resizing


def _pool(rank: int, x: Value, size: list[int], stride: list[int], *rest: Any) -> dict[str, Any]:
    require(x.rank == rank + 2, "its input has no batch axis")
    padding, dilation, ceil_mode = rest
    window = _window(rank, stride or size, padding, dilation)
    return window | {"kernel_shape": _for_each_axis(size, rank), "ceil_mode": ceil_mode}


def _max_pool(rank: int, g: Call, x: Value, *settings: Any) -> Results:
    attrs = _pool(rank, x, *settings)
    if not g.reads(1):
        return g.MaxPool(x, **attrs), None
    # ONNX counts places through the whole tensor, and PyTorch within one channel.
    y, places = g.results(2, "MaxPool", x, **attrs)
    return y, g.Mod(replace(places, dtype=torch.int64), math.prod(x.shape[2:]))


def _max_pool_backward(rank: int, g: Call, dy: Value, x: Value, *settings: Any) -> Value:
    attrs = _pool(rank, x, *settings[:5])
    return g.node("plait.MaxPoolGradient", dy, x, g.MaxPool(x, **attrs), **attrs)


def _average(rank: int, x: Value, *settings: Any) -> dict[str, Any]:
    size, stride, padding, ceil_mode, counts_padding, divisor = settings
    require(divisor is None, "it has a divisor of its own")
    attrs = _pool(rank, x, size, stride, padding, 1, ceil_mode)
    return attrs | {"count_include_pad": counts_padding}


def _average_pool(rank: int, g: Call, x: Value, *settings: Any) -> Value:
    return g.AveragePool(x, **_average(rank, x, *settings))


def _average_pool_backward(rank: int, g: Call, dy: Value, x: Value, *settings: Any) -> Value:
    return g.node("plait.AveragePoolGradient", dy, x, **_average(rank, x, *settings))


for _rank in (2, 3):
    rule(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    rule(f"avg_pool{_rank}d")(partial(_average_pool, _rank))
    rule(f"avg_pool{_rank}d_backward")(partial(_average_pool_backward, _rank))
rule("max_pool2d_backward", library="plait")(partial(_max_pool_backward, 2))
rule("max_pool3d_with_indices_backward")(partial(_max_pool_backward, 3))


def _even_windows(x: Value, y_shape: tuple[Size, ...]) -> dict[str, Any]:
    sides = list(zip(x.shape[-2:], y_shape[-2:], strict=True))
    require(x.rank == 4 and all(b and a % b == 0 for a, b in sides), "its windows are uneven")
    size = [a // b for a, b in sides]
    return {"kernel_shape": size, "strides": size}


@rule("_adaptive_avg_pool2d")
def _adaptive_pool(g: Call, x: Value, _: Any) -> Value:
    return g.AveragePool(x, **_even_windows(x, g.shape))


@rule("_adaptive_avg_pool2d_backward")
def _adaptive_pool_backward(g: Call, dy: Value, x: Value) -> Value:
    return g.node("plait.AveragePoolGradient", dy, x, **_even_windows(x, dy.shape))


# ---- Normalisations


def _or_filled(g: Call, given: Value | None, shape: list[Size], number: int, like: Value) -> Value:
    return given.to(like.dtype) if given else g.full(shape, number, like.dtype)


def _by_channel(g: Call, x: Value, scale: Value | None, bias: Value | None) -> list[Value]:
    """The first three inputs of a batch norm or a group norm."""
    x, channels = x.to(widened(x.dtype)), [x.shape[1]]
    return [x, _or_filled(g, scale, channels, 1, x), _or_filled(g, bias, channels, 0, x)]


@rule("_native_batch_norm_legit_no_training")
def _batch_norm(g: Call, x: Value, scale: Value | None, bias: Value | None, *rest: Any) -> Results:
    mean, variance, _, epsilon = rest
    y = g.BatchNormalization(
        *_by_channel(g, x, scale, bias), mean, variance, epsilon=float(epsilon)
    )
    return [y, *(g.full(unused.shape, 0, unused.dtype) for unused in g.expected[1:])]


@rule("_native_batch_norm_legit_functional")
def _batch_norm_training(g: Call, x: Value, scale: Operand, bias: Operand, *rest: Any) -> Results:
    old_mean, old_variance, is_training, momentum, epsilon = rest
    require(is_training, "it is not training")
    x, scale, bias = _by_channel(g, x, scale, bias)
    mean, variance = g.results(2, "plait.ChannelMoments", x)
    y = g.BatchNormalization(x, scale, bias, mean, variance, epsilon=float(epsilon))
    results = [y, mean, 1 / g.Sqrt(variance + epsilon)]
    if old_mean:
        count = g.tensor(math.prod(x.shape[axis] for axis in _all_but_channels(x)), x.dtype)
        for old, new in (old_mean, mean), (old_variance, variance * (count / (count - 1))):
            results.append(old.to(x.dtype) * (1 - momentum) + new * momentum)
    return results


@rule("_native_batch_norm_legit.no_stats")
def _batch_norm_untracked(g: Call, x: Value, scale: Operand, bias: Operand, *rest: Any) -> Results:
    return _batch_norm_training(g, x, scale, bias, None, None, *rest)


@rule("native_batch_norm_backward")
def _batch_norm_backward(g: Call, dy: Value, x: Value, scale: Operand, *rest: Any) -> Results:
    mean, variance, batch_mean, inverse_deviation, is_training, epsilon, _ = rest
    x, scale, _ = _by_channel(g, x, scale, None)
    if is_training:
        inverse = inverse_deviation.to(x.dtype)
        mean, variance, epsilon = batch_mean, 1 / (inverse * inverse), 0
    inputs = (each.to(x.dtype) for each in (dy, x, scale, mean, variance))
    op = "plait.BatchNormalizationGradient"
    return g.results(3, op, *inputs, epsilon=float(epsilon), training_mode=is_training)


@rule("native_layer_norm")
def _layer_norm(g: Call, x: Value, shape: list[Size], scale: Operand, *rest: Any) -> Results:
    bias, epsilon = rest
    x, axes = x.to(widened(x.dtype)), list(range(-len(shape), 0))
    scale, bias = _or_filled(g, scale, shape, 1, x), bias and bias.to(x.dtype)
    y = g.LayerNormalization(x, scale, bias, axis=axes[0], epsilon=float(epsilon))
    return y, *_statistics(g, x, axes, epsilon)


@rule("native_group_norm")
def _group_norm(g: Call, x: Value, scale: Operand, bias: Operand, *rest: Any) -> Results:
    batch, channels, places, groups, epsilon = rest
    x, scale, bias = _by_channel(g, x, scale, bias)
    y = g.GroupNormalization(x, scale, bias, num_groups=groups, epsilon=float(epsilon))
    require(isinstance(channels, int), "the number of channels changes")
    grouped = x.reshape([batch, groups, channels // groups * places])
    return y, *(each and g.Squeeze(each, [2]) for each in _statistics(g, grouped, [2], epsilon))


def _statistics(g: Call, x: Value, axes: list[int], epsilon: float) -> Results:
    """The mean and the inverse deviation, which only a backward pass reads."""
    if not (g.reads(1) or g.reads(2)):
        return None, None
    mean = g.ReduceMean(x, axes)
    centred = x - mean
    return mean, 1 / g.Sqrt(g.ReduceMean(centred * centred, axes) + epsilon)

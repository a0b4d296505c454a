"""ONNX's own node tests. None may get a wrong answer, and only what Plait lacks may be refused."""

import re
import warnings
from typing import Any

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase as Case

import plait
from support import ROOT

LACKING_FEATURES = re.compile(r'reduction "mean"')
# Cases whose expected values Plait does not aim at.
DISPUTED = re.compile(
    # The graph takes the logarithm of a rounded sum, so ONNX's own evaluator misses them too.
    r"logsoftmax_small_log_probability_.*_expanded"
    # They come from a softmax that rounds each step to float16, and are off by two such roundings.
    r"|attention_4d_causal_fp16_expanded"
    # They count what ceil_mode adds as padding, which PyTorch and ONNX Runtime do not.
    r"|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
    # They want NumPy's random numbers.
    r"|training_dropout(_default)?(_mask)?$"
)
DTYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}


def documented_operators() -> set[str]:
    page = (ROOT / "docs" / "operator-table.md").read_text()
    return set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE))


def is_within(graph: onnx.GraphProto, operators: set[str]) -> bool:
    """Whether the graph keeps to these operators, and to tensors of Plait's dtypes."""
    dtypes = [value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)]
    return DTYPES.issuperset(dtypes) and all(
        node.op_type in operators
        and all(is_within(a.g, operators) for a in node.attribute if a.HasField("g"))
        for node in graph.node
    )


@pytest.fixture(scope="module")
def cases() -> list[Case]:
    with warnings.catch_warnings(action="ignore"):
        everything = collect_testcases(None)
    operators = documented_operators()
    return [
        case
        for case in everything
        if case.model and is_within(case.model.graph, operators) and not DISPUTED.search(case.name)
    ]


def as_array(value: Any) -> Any:
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def check(case: Case, pipeline: str) -> None:
    assert case.model
    assert case.data_sets
    session = plait.InferenceSession(case.model.SerializeToString(), pipeline=pipeline)
    names = [value.name for value in case.model.graph.input]
    for inputs, outputs in case.data_sets:
        results = session.run(None, dict(zip(names, map(as_array, inputs), strict=True)))
        for got, want in zip(results, map(as_array, outputs), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if want.dtype.kind in "iub":
                np.testing.assert_array_equal(got, want)
            else:
                # ONNX's own runner gives bfloat16 two units in the last place.
                rtol = 2**-6 if want.dtype.name == "bfloat16" else case.rtol
                np.testing.assert_allclose(got.astype(float), want.astype(float), rtol, case.atol)


def check_all(cases: list[Case], pipeline: str) -> None:
    faults = []
    for case in cases:
        try:
            check(case, pipeline)
        except (AssertionError, plait.Error) as error:
            if not LACKING_FEATURES.search(str(error)):
                faults.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not faults, "\n".join(faults)


def test_plain_kernels(cases: list[Case]) -> None:
    assert len(cases) > 1000
    check_all(cases, "reference")


def test_tuned_kernels(cases: list[Case]) -> None:
    check_all(cases, "pipeline")

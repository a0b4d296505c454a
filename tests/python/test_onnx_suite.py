"""ONNX's own backend tests, with ONNX's own runner and tolerances. Each must pass under both
pipelines, but for those listed here, each of which must be refused for the reason given."""

import re
import unittest
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import pytest
from onnx.backend.test import BackendTest

import plait
import plait.backend

# From a pattern of names to a part of the message.
REFUSED = {
    "ai_onnx_ml_": "unsupported operator: ai.onnx.ml.",
    "dilations_large_count_include_pad_is_1_ceil_mode_is_True": "no agreed meaning",
    "loop16_seq_none": "holds a scalar",
}
# Only the reference pipeline, of the two, has the pass that these need.
REFUSED_BY_DEFAULT = {"gradient_of_add": "need the pass 'grad'"}
# These expect the numbers of NumPy's generator, which the standard does not ask for.
RANDOM = re.compile(r"bernoulli|training_dropout(?!_zero)")


class LoudBackend(plait.backend.PlaitBackend):
    """Has the runner meet a refusal, where it would skip the case."""

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        return True


@pytest.fixture(scope="module")
def cases() -> dict[str, unittest.TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        groups: Any = BackendTest(LoudBackend, __name__).test_cases
    return {
        name: group(name)
        for kind, group in groups.items()
        if "RealModel" not in kind  # these are downloaded
        for name in dir(group)
        if name.endswith("_cpu") and not RANDOM.search(name)
    }


def faults(cases: dict[str, unittest.TestCase], refused: dict[str, str]) -> Iterator[str]:
    for name, case in cases.items():
        reason = next((why for names, why in refused.items() if re.search(names, name)), None)
        try:
            getattr(case, name)()
        except Exception as error:
            if not (reason and isinstance(error, plait.Error) and reason in str(error)):
                yield f"{name}: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
        else:
            if reason:
                yield f"{name} passes, and must be taken off the list"


@pytest.mark.parametrize("pipeline", ["reference", "pipeline"])
def test_each_case_passes_or_is_refused_as_listed(
    pipeline: str, cases: dict[str, unittest.TestCase], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PLAIT_PIPELINE", pipeline)
    assert len(cases) > 1500
    refused = REFUSED if pipeline == "reference" else REFUSED | REFUSED_BY_DEFAULT
    if found := list(faults(cases, refused)):
        pytest.fail("\n".join(found), pytrace=False)

"""Plait compiles, runs and trains ONNX models.

    session = plait.InferenceSession("model.onnx")
    (logits,) = session.run(None, {"x": images})

The names are ONNX Runtime's, so `import plait as ort` carries a program over, and
`plait.replace_onnxruntime()` the packages that it uses.
"""

from plait._binding import IOBinding
from plait._core import Error
from plait._core import version as __version__
from plait._errors import (
    Fail,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    Unsupported,
)
from plait._metadata import ModelMetadata, NodeArg, Plan, Step
from plait._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from plait._providers import get_all_providers, get_available_providers, get_device, preload_dlls
from plait._session import InferenceSession
from plait._trainer import SGD, AdamW, Score, Trainer
from plait._values import OrtValue

__all__ = [
    "SGD",
    "AdamW",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelMetadata",
    "NoSuchFile",
    "NodeArg",
    "OrtValue",
    "Plan",
    "RunOptions",
    "Score",
    "SessionOptions",
    "Step",
    "Trainer",
    "Unsupported",
    "__version__",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]


def replace_onnxruntime() -> None:
    """From now on, `import onnxruntime` gives Plait, in this process and those forked from it.

    ONNX Runtime need not be installed. If it has been imported, the globals of other modules that
    hold it or its classes are replaced too. Sessions and subclasses that exist stay as they are.
    """
    from plait._replace import replace  # slow to import, and seldom needed

    replace()

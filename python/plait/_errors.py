"""ONNX Runtime's exception classes, as kinds of plait.Error."""

import os
import re

from plait._core import Error

# ruff: noqa: N818 (the names are ONNX Runtime's)


class Fail(Error):
    """A load or a run failed, for a reason that has no class of its own."""


class InvalidArgument(Error):
    """An input, an output's name or an output's buffer does not fit the model."""


class MissingInput(InvalidArgument, ValueError):
    """The feed lacks an input. ONNX Runtime raises ValueError for this."""


class NoSuchFile(Error):
    """The model's file does not exist."""


class InvalidProtobuf(Error):
    """The file is not an ONNX model."""


class InvalidGraph(Error):
    """The model is unsound, or has an operator that Plait lacks."""


class Unsupported(Error):
    """Plait lacks this part of ONNX Runtime's interface. There it is named NotImplemented."""


# Programs name these in `except` clauses, and Plait never raises them.
UNRAISED = (
    *("DeviceReset", "EPFail", "EngineError", "ModelLoadCanceled", "ModelLoaded"),
    *("ModelRequiresCompilation", "NoModel", "NotFound", "RuntimeException"),
)


def of_load(error: Error, path: bytes | None) -> Error:
    """The C interface has messages and no codes, so the class follows from the wording."""
    message = str(error)
    if path is not None and not os.path.exists(path):
        return NoSuchFile(message)
    if message.endswith("lists all that stops a model)"):
        return InvalidGraph(message)
    is_unparsed = re.search(r"not an ONNX model|(^|: )it is (empty|an? )", message)
    return InvalidProtobuf(message) if is_unparsed else Fail(message)


def of_run(error: Error) -> Error:
    message = str(error)
    return (InvalidArgument if message.startswith(("input '", "output '")) else Fail)(message)

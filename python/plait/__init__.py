"""Plait compiles and runs ONNX models.

session = plait.InferenceSession("model.onnx")
(logits,) = session.run(None, {"x": images})
"""

from plait._core import Error
from plait._core import version as __version__
from plait._session import InferenceSession, NodeArg, Plan, SessionOptions, Step

__all__ = ["Error", "InferenceSession", "NodeArg", "Plan", "SessionOptions", "Step", "__version__"]

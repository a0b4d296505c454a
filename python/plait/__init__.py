"""Plait compiles, runs and trains ONNX models.

session = plait.InferenceSession("model.onnx")
(logits,) = session.run(None, {"x": images})
"""

from plait._core import Error
from plait._core import version as __version__
from plait._session import InferenceSession, ModelMetadata, NodeArg, Plan, SessionOptions, Step
from plait._trainer import SGD, AdamW, Score, Trainer

__all__ = [
    "SGD",
    "AdamW",
    "Error",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "Plan",
    "Score",
    "SessionOptions",
    "Step",
    "Trainer",
    "__version__",
]

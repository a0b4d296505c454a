"""Plait as a backend of PyTorch's compiler, for inference and training.

fast = torch.compile(model, backend="plait")
print(plait.torch.explain(model, images))
"""

from plait.torch._backend import backend
from plait.torch._explain import Explanation, GraphReport, Leftover, explain, recording

__all__ = ["Explanation", "GraphReport", "Leftover", "backend", "explain", "recording"]

"""The rules that spell ATen's operators in Plait's, with one file for each family."""

from plait.torch.rules import indexing, layers, pointwise, products, reductions, shapes
from plait.torch.rules.table import RULES, Call, Result

__all__ = [
    "RULES",
    "Call",
    "Result",
    "indexing",
    "layers",
    "pointwise",
    "products",
    "reductions",
    "shapes",
]

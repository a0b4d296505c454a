"""The steps that a random graph grows by. Each adds a node, or a pattern that passes seek."""

from graphs.graph import Graph
from graphs.steps import (
    attention,
    images,
    indexing,
    moves,
    nested,
    pointwise,
    products,
    quantised,
    rare,
    reductions,
)

FAMILIES = (
    *(attention, images, indexing, moves, nested, pointwise),
    *(products, quantised, rare, reductions),
)


def random_graph(seed: int, op: str | None = None) -> Graph:
    """If an operator or a pattern is named, its step is tried among the others."""
    g = Graph(seed)
    n_results = g.choose(2, 4, 8, 12, 20)
    while len(g.results) < n_results:
        if op and g.chance(0.5):
            g.take(op)
        else:
            g.grow(1)
    return g

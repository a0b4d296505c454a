"""Sparse inputs. The model takes each as the four arrays of a CSR matrix."""

from collections.abc import Mapping
from typing import Any

from plait._core import Error

_ARRAYS = ("data", "indices", "indptr", "shape")


def sparse_inputs(names: list[str]) -> dict[str, slice]:
    """Where each sparse input's arrays stand among the model's inputs."""
    found = {}
    for first, name in enumerate(names):
        stem, arrays = name.removesuffix(".data"), slice(first, first + len(_ARRAYS))
        if names[arrays] == [f"{stem}.{array}" for array in _ARRAYS]:
            found[stem] = arrays
    return found


def with_arrays(feed: Mapping[str, Any], sparse: Mapping[str, slice]) -> dict[str, Any]:
    """The feed, with each sparse matrix replaced by its arrays."""
    arrays = dict(feed)
    for name in sparse.keys() & feed.keys():
        matrix = arrays.pop(name)
        if hasattr(matrix, "tocsr"):
            matrix = matrix.tocsr()
        is_csr = getattr(matrix, "format", "csr") == "csr"
        if not is_csr or not all(hasattr(matrix, array) for array in _ARRAYS):
            raise Error(
                f"input {name!r} is sparse: it takes a CSR matrix with {', '.join(_ARRAYS)}, "
                f"not {type(matrix).__name__}"
            )
        arrays |= {f"{name}.{array}": getattr(matrix, array) for array in _ARRAYS}
    return arrays

"""Between NumPy and the plain buffers that the extension deals in."""

import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plait._core import Error


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    """The dtype of that name. NumPy learns of bfloat16 only when ml_dtypes is imported."""
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            raise Error("a bfloat16 array needs the ml_dtypes package") from None
    return np.dtype(name)


def convert(value: Any, name: str, declared: str) -> tuple[NDArray[Any], str]:
    """An input that cannot be read where it lies, as an array that can, and its dtype's name.

    Python's own numbers and lists take the declared dtype. Whatever has a dtype keeps it, so
    that a wrong one is refused and never rounded.
    """
    try:
        array = np.asarray(value)
        if not hasattr(value, "dtype") and declared != "?":
            dtype = numpy_dtype(declared)
            lossy = array.dtype.kind == "f" and dtype.kind in "biu" and array.size > 0
            if array.dtype.kind in "biuf" and not lossy:
                array = np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise Error(f"input '{name}' cannot be made an array: {error}") from error
    array = np.require(array, array.dtype.newbyteorder("="), "A")
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array, array.dtype.name

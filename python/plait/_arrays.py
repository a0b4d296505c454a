"""Between NumPy and the plain buffers that the extension deals in. The extension calls these."""

import enum
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plait._core import Error
from plait._dlpack import from_dlpack, is_foreign
from plait._dtypes import ML_DTYPES, numpy_dtype, plait_name
from plait._values import unwrapped


class Kind(enum.IntEnum):
    """What a value is, numbered as in plait/tensor.h."""

    TENSOR = 0
    SEQUENCE = 1
    OPTIONAL = 2
    OPAQUE = 3
    OPTIONAL_SEQUENCE = 4


def maker(dtype: str) -> tuple[type, np.dtype[Any]]:
    """What to call to lay an array over a buffer, and the dtype to give it."""
    return np.ndarray, numpy_dtype(dtype)


def strings(texts: list[str], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.array(texts, object).reshape(shape)


def _as_array(value: Any, name: str, declared: str) -> NDArray[Any]:
    """Python's own numbers and lists take the declared dtype. Whatever has a dtype keeps it, so
    that a wrong one is refused and never rounded."""
    value = unwrapped(value)
    try:
        if is_foreign(value):
            return from_dlpack(value)
        if hasattr(value, "dtype") or declared == "?":
            return np.asarray(value)
        dtype = numpy_dtype(declared)
        if declared == "string":
            return np.asarray(value, dtype)
        array = np.asarray(value)
        is_whole = declared.startswith(("bool", "int", "uint"))
        lossy = array.dtype.kind == "f" and is_whole and array.size > 0
        return np.asarray(value, dtype) if array.dtype.kind in "biuf" and not lossy else array
    except (BufferError, TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise Error(f"input '{name}' cannot be made an array: {error}") from error


def _encoded(text: object, name: str) -> bytes:
    try:
        encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    except UnicodeError as error:
        raise Error(f"input '{name}' is not text: {error}") from error
    if not isinstance(encoded, bytes):
        raise Error(f"input '{name}' holds an object of type {type(text).__name__}, not a string")
    if b"\0" in encoded:
        raise Error(f"input '{name}' holds a string with a NUL character")
    return encoded + b"\0"


def convert(value: Any, name: str, declared: str) -> tuple[NDArray[Any], str, bytes | None]:
    """An input that cannot be read where it lies, as an array that can, and its dtype's name.

    Strings come as one text, with an array of the places where they begin in it.
    """
    array = _as_array(value, name, declared)
    dtype = plait_name(array.dtype)
    if dtype == "string":
        texts = [_encoded(text, name) for text in array.ravel().tolist()]
        starts = np.fromiter(itertools.accumulate(map(len, texts), initial=0), np.int64, len(texts))
        return starts.reshape(array.shape), dtype, b"".join(texts)
    array = np.require(array, array.dtype.newbyteorder("="), "A")
    if bits := ML_DTYPES.get(dtype):
        array = array.view(f"u{array.itemsize}")
        if bits < 8:
            array = np.asarray(array & np.uint8((1 << bits) - 1))
    return array, dtype, None


def destination(value: Any, name: str) -> tuple[NDArray[Any], str]:
    """An output's buffer that the buffer protocol cannot show, as an array over the same memory
    that it can, and its dtype's name."""
    value = unwrapped(value)
    try:
        array = from_dlpack(value) if is_foreign(value) else value
    except (BufferError, RuntimeError) as error:
        raise Error(f"output '{name}' cannot be written in its buffer: {error}") from error
    if not isinstance(array, np.ndarray):
        raise Error(f"output '{name}' needs a tensor as its buffer, not {type(value).__name__}")
    dtype = array.dtype.name
    return array.view(f"u{array.itemsize}") if dtype in ML_DTYPES else array, dtype


def items(value: Any, name: str, declared: str, kind: int) -> list[Any]:
    """What a sequence or an optional holds. Its arrays are row-major."""
    value = unwrapped(value)
    if kind != Kind.SEQUENCE and value is None:
        return []
    if kind == Kind.OPTIONAL_SEQUENCE:
        return [value]
    if kind == Kind.SEQUENCE and not isinstance(value, list | tuple):
        raise Error(f"input '{name}' is a sequence, and takes a list, not {type(value).__name__}")
    values = value if kind == Kind.SEQUENCE else [value]
    return [np.asarray(_as_array(item, name, declared), order="C") for item in values]

"""Arrays over other libraries' memory, and back.

NumPy's own DLPack lacks bfloat16 and the 8-bit floats, and in most versions makes what it imports
read-only.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plait._core import relabel_capsule, take_capsule
from plait._dtypes import numpy_dtype

CPU = 1
_PINNED = 3  # the CPU's memory, locked for a GPU

# By DLPack's code and number of bits.
_DTYPES = {
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    (6, 8): "bool",
}
_BEYOND_NUMPY = {
    (4, 16): "bfloat16",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
}
_CODES = {name: code for (code, _), name in _BEYOND_NUMPY.items()}


class _Borrowed:
    """The base of an array over foreign memory. It keeps that memory's owner alive."""

    def __init__(self, owner: object, **interface: object) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def array_at(
    address: int,
    dtype: np.dtype[Any],
    shape: Sequence[int],
    strides: Sequence[int] | None = None,
    is_read_only: bool = False,
    owner: object = None,
) -> NDArray[Any]:
    """An array over memory that is not its own. Strides count elements."""
    if 0 in shape:
        return np.empty(shape, dtype)
    if not address or dtype.hasobject:
        raise BufferError(f"there can be no array of {dtype} at the address {address:#x}")
    borrowed = _Borrowed(
        owner,
        version=3,
        data=(address, is_read_only),
        typestr=f"V{dtype.itemsize}",
        shape=tuple(map(int, shape)),
        strides=tuple(stride * dtype.itemsize for stride in strides) if strides else None,
    )
    return np.asarray(borrowed).view(dtype)


def is_foreign(value: object) -> bool:
    """Whether it is another library's tensor."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def _capsule_of(tensor: Any) -> object:
    if not hasattr(tensor, "__dlpack__"):
        return tensor
    # PyTorch would export the numbers without the sign that it has yet to apply.
    if hasattr(tensor, "is_neg") and tensor.is_neg():
        raise BufferError("the tensor is lazily negated: call resolve_neg() on it")
    try:
        return tensor.__dlpack__(max_version=(1, 0), copy=False)
    except TypeError:  # it is older than these keywords
        return tensor.__dlpack__()


def from_dlpack(tensor: Any) -> NDArray[Any]:
    """An array over the memory of a tensor or a capsule; or else BufferError."""
    owner, address, is_read_only, element, device, shape, strides = take_capsule(
        _capsule_of(tensor)
    )
    if device not in (CPU, _PINNED):
        raise BufferError("the tensor is not in the CPU's memory")
    code, bits, lanes = element
    name = _DTYPES.get((code, bits)) or _BEYOND_NUMPY.get((code, bits))
    if not name or lanes != 1:
        raise BufferError(f"Plait has no dtype for DLPack's code {code} with {lanes} x {bits} bits")
    return array_at(address, numpy_dtype(name), shape, strides, is_read_only, owner)


def to_dlpack(array: NDArray[Any], **keywords: Any) -> Any:
    """A capsule. The keywords are those of __dlpack__."""
    code = _CODES.get(array.dtype.name)
    if code is None:
        return array.__dlpack__(**keywords)
    capsule = array.view(f"u{array.itemsize}").__dlpack__(**keywords)
    relabel_capsule(capsule, code)
    return capsule

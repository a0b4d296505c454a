"""OrtValue, which follows ONNX Runtime's class of that name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plait._dlpack import CPU, from_dlpack, to_dlpack
from plait._dtypes import element_dtype, onnx_number, onnx_spelling, plait_name
from plait._errors import InvalidArgument
from plait._options import warn


def keep_on_cpu(device_type: str) -> None:
    """For a value that the caller would have had on another device."""
    if device_type.lower() != "cpu":
        warn(f"values stay in the CPU's memory, not on {device_type!r}; each run copies them")


class OrtValue:
    """A tensor, a sequence or an empty optional, in the CPU's memory.

    It shares the memory that it was made from. Other libraries take it without a copy through
    DLPack, even with a dtype that a NumPy array cannot export, such as bfloat16.
    """

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """Over the array's memory. One that is meant for another device is a copy."""
        keep_on_cpu(device_type)
        copy_if_needed = np.asarray if device_type.lower() == "cpu" else np.array
        return cls(copy_if_needed(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> "OrtValue":
        """Over the array's memory, with its bits read as another dtype of the same size."""
        dtype = element_dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InvalidArgument(f"elements of {data.dtype} cannot be read as {dtype}")
        return cls(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """A new tensor of zeros. The dtype is NumPy's, or ONNX's number."""
        keep_on_cpu(device_type)
        return cls(np.zeros(shape, element_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        """Over the memory of another library's tensor, or of a DLPack capsule."""
        return cls(from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        """The tensor as an array, over the same memory."""
        if not isinstance(self._value, np.ndarray):
            raise InvalidArgument("the value is not a tensor")
        return self._value

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Copies in as many elements as the tensor has, of its dtype."""
        mine, theirs = self.numpy(), np.asarray(data)
        if (mine.dtype, mine.size) != (theirs.dtype, theirs.size):
            raise InvalidArgument(
                f"the value holds {mine.size} of {mine.dtype}, not {theirs.size} of {theirs.dtype}"
            )
        mine[...] = theirs.reshape(mine.shape)

    def shape(self) -> list[int]:
        """The tensor's sizes."""
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """As in NodeArg.type: "tensor(float)"."""
        if self.is_tensor_sequence() and self._value:
            return f"seq({OrtValue(self._value[0]).data_type()})"
        return f"tensor({onnx_spelling(plait_name(self.numpy().dtype))})"

    def element_type(self) -> int:
        """ONNX's number for the tensor's dtype."""
        return onnx_number(self.numpy().dtype)

    def tensor_size_in_bytes(self) -> int:
        """What the tensor's elements take up."""
        return self.numpy().nbytes

    def data_ptr(self) -> int:
        """The address of the tensor's first element."""
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def has_value(self) -> bool:
        """False for an empty optional."""
        return self._value is not None

    def is_tensor(self) -> bool:
        """Whether it is a tensor."""
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        """Whether it is a sequence."""
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        """Always False: a sparse input is fed to `run` as a CSR matrix."""
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return (np.array if copy else np.asarray)(self.numpy(), dtype)

    def __dlpack__(self, **keywords: Any) -> Any:
        return to_dlpack(self.numpy(), **keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0


def unwrapped(value: Any) -> Any:
    """What an OrtValue holds, or else the value itself."""
    return value._value if isinstance(value, OrtValue) else value

"""IOBinding, which follows ONNX Runtime's class of that name."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from plait._dlpack import array_at, from_dlpack, is_foreign
from plait._dtypes import element_dtype
from plait._errors import InvalidArgument, Unsupported
from plait._options import RunOptions
from plait._values import OrtValue, keep_on_cpu, unwrapped

if TYPE_CHECKING:
    from plait._session import InferenceSession


class IOBinding:
    """Inputs and outputs that stay tied to their memory from one run to the next.

    `session.io_binding()` makes one, and `session.run_with_iobinding(binding)` runs it. An output
    may be bound to an input's memory, at the cost of a copy. One thread uses it at a time.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, NDArray[Any] | None] = {}
        self._direct: dict[str, NDArray[Any]] | None = None  # found anew after each change
        self._results: dict[str, Any] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Binds anything that `run` can be fed."""
        value = unwrapped(arr_on_cpu)
        self._inputs[name] = from_dlpack(value) if is_foreign(value) else value
        self._direct = None

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Binds a value, which each run reads as it is then."""
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds row-major memory by its address. The caller keeps it alive."""
        self.bind_cpu_input(name, _pointed_to(name, device_type, element_type, shape, buffer_ptr))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Asks for an output: in new memory at each run, or at an address, as for `bind_input`."""
        if buffer_ptr is None:
            keep_on_cpu(device_type)
            self._bind_output(name, None)
        elif element_type is None or shape is None:
            raise ValueError(f"output {name!r} has an address, so it needs element_type and shape")
        else:
            self._bind_output(name, _pointed_to(name, device_type, element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Has each run write an output into this value."""
        self._bind_output(name, ortvalue.numpy())

    def get_outputs(self) -> list[OrtValue]:
        """The outputs of the last run, in the order in which they were first bound."""
        return [OrtValue(self._results.get(name, to)) for name, to in self._outputs.items()]

    def copy_outputs_to_cpu(self) -> list[Any]:
        """Copies of those, as `run` would give them."""
        return [_copy_of(unwrapped(value)) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Forgets all inputs."""
        self._inputs, self._direct = {}, None

    def clear_binding_outputs(self) -> None:
        """Forgets all outputs."""
        self._outputs, self._results, self._direct = {}, {}, None

    def synchronize_inputs(self) -> None:
        """Does nothing, since binding is done when it returns."""

    def synchronize_outputs(self) -> None:
        """Does nothing, since a run is done when it returns."""

    def _bind_output(self, name: str, buffer: NDArray[Any] | None) -> None:
        self._outputs[name], self._direct = buffer, None
        self._results.pop(name, None)

    def _is_apart_from_inputs(self, buffer: NDArray[Any]) -> bool:
        return all(
            isinstance(value, np.ndarray) and not np.may_share_memory(buffer, value)
            for value in self._inputs.values()
        )

    def _run(self, run_options: RunOptions | None) -> None:
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        buffers = {name: to for name, to in self._outputs.items() if to is not None}
        if self._direct is None:
            self._direct = {n: to for n, to in buffers.items() if self._is_apart_from_inputs(to)}
        names = list(self._outputs)
        values = self._session.run(names, self._inputs, run_options, out=self._direct)
        results = dict(zip(names, values, strict=True))
        for name in buffers.keys() - self._direct.keys():
            _copy_back(name, buffers[name], results[name])
        self._results = results | buffers


def _pointed_to(
    name: str, device_type: str, element_type: DTypeLike | int, shape: Sequence[int], address: int
) -> NDArray[Any]:
    if device_type.lower() != "cpu":
        raise Unsupported(f"{name!r} is on {device_type!r}; only the CPU's memory can be bound")
    try:
        return array_at(address, element_dtype(element_type), shape)
    except (BufferError, ValueError) as error:
        raise InvalidArgument(f"{name!r} cannot be bound: {error}") from None


def _copy_back(name: str, buffer: NDArray[Any], result: NDArray[Any]) -> None:
    if (buffer.dtype, buffer.shape) != (result.dtype, result.shape):
        raise InvalidArgument(
            f"output {name!r} needs a {result.dtype}{list(result.shape)} buffer, "
            f"and was given {buffer.dtype}{list(buffer.shape)}"
        )
    buffer[...] = result


def _copy_of(value: Any) -> Any:
    if isinstance(value, list):
        return [item.copy() for item in value]
    return None if value is None else value.copy()

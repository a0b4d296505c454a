"""Plait as an `onnx.backend`. Unlike the rest of the package, it needs `onnx`.

outputs = plait.backend.prepare(model, pipeline="reference").run([x, y])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from plait._core import Error
from plait._dtypes import onnx_number
from plait._loading import ModelSource
from plait._session import InferenceSession

_SESSION_OPTIONS = ("pipeline", "threads", "settings")


class PlaitRep(BackendRep):
    """A prepared model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._inputs = [value.name for value in session.get_inputs()]
        self._outputs = namedtupledict("Outputs", [value.name for value in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, in the model's order, or one alone. The outputs can be indexed
        by position or by name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) > len(self._inputs):
                raise Error(
                    f"{len(values)} inputs were given, and the model has {len(self._inputs)}"
                )
            inputs = dict(zip(self._inputs, values, strict=False))
        outputs = self.session.run(None, inputs)
        if any(item.ndim == 0 for value in outputs if isinstance(value, list) for item in value):
            raise Error(
                "an output sequence holds a scalar, on which ONNX's backend runner fails; "
                "plait.InferenceSession returns it"
            )
        return self._outputs(*outputs)


class PlaitBackend(Backend):
    """The keywords `pipeline`, `threads` and `settings` go to the session. Others are ignored."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Inputs and outputs are on the CPU; the pipeline says where the work is done."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except Error:
            return False
        return True

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto | ModelSource, device: str = "CPU", **kwargs: Any
    ) -> PlaitRep:
        if not cls.supports_device(device):
            raise Error(f"the device must be 'CPU', not {device!r}; for a GPU, give pipeline='gpu'")
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        options = {key: kwargs[key] for key in _SESSION_OPTIONS if key in kwargs}
        return PlaitRep(InferenceSession(source, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, by its meaning in `opset_version`, which by default is the newest."""
        if not isinstance(inputs, Mapping):
            names = [name for name in node.input if name]
            if len(inputs) != len(names):
                raise Error(f"{len(inputs)} inputs were given, and the node has {len(names)}")
            inputs = dict(zip(names, inputs, strict=True))
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [_declared(name, value) for name, value in inputs.items()],
            [onnx.ValueInfoProto(name=name) for name in node.output if name],
        )
        newest = onnx.defs.onnx_opset_version() if node.domain in ("", "ai.onnx") else 1
        opset = onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        model = onnx.helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(inputs)


def _declared(name: str, value: Any) -> onnx.ValueInfoProto:
    """A list is a sequence, and anything else a tensor."""
    is_list = isinstance(value, list)
    array = np.asarray((value[0] if value else ()) if is_list else value)
    dtype = onnx_number(array.dtype)
    if is_list:
        return onnx.helper.make_tensor_sequence_value_info(name, dtype, None)
    return onnx.helper.make_tensor_value_info(name, dtype, array.shape)


is_compatible = PlaitBackend.is_compatible
prepare = PlaitBackend.prepare
run_model = PlaitBackend.run_model
run_node = PlaitBackend.run_node
supports_device = PlaitBackend.supports_device

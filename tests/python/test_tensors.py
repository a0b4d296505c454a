"""Tensors that come and go without a copy: DLPack, the caller's buffers, OrtValue and IOBinding."""

import gc
import weakref
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

import plait
from support import Array, assert_close, assert_same_bits, every_code, model, normal

BOTH = model("(float[N,3] x) => (float[N,3] y, float[N,3] z) { y = Neg(x)  z = Identity(x) }")

either_engine = pytest.mark.parametrize("ort", [onnxruntime, plait], ids=["theirs", "ours"])


@pytest.fixture(scope="module")
def session() -> plait.InferenceSession:
    return plait.InferenceSession(BOTH)


class Foreign:
    """Another library's tensor, which has only DLPack."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.source.__dlpack__(**keywords)


class Unversioned(Foreign):
    def __dlpack__(self) -> Any:  # type: ignore[override]
        return self.source.__dlpack__()


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


# ---- DLPack


@pytest.mark.parametrize("kind", [Foreign, Unversioned])
@pytest.mark.parametrize("x", [normal(4, 3), normal(3, 8).T[::-2], normal(0, 3)], ids=np.shape)
def test_a_tensor_is_read_where_it_lies(
    kind: type[Foreign], x: Array, session: plait.InferenceSession
) -> None:
    assert_close(session.run(["y"], {"x": kind(x)})[0], -x, 0)
    view = plait.OrtValue.from_dlpack(kind(x)).numpy()
    assert x.size == 0 or (view.ctypes.data, view.strides) == (x.ctypes.data, x.strides)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8e4m3fn", "float8e5m2"])
def test_dtypes_beyond_numpy_come_and_go(dtype: str) -> None:
    echo = plait.InferenceSession(model(f"({dtype}[N] x) => ({dtype}[N] y) {{ y = Identity(x) }}"))
    x = every_code(dtype)
    y = np.zeros_like(x)
    there, back = (Foreign(plait.OrtValue.ortvalue_from_numpy(array)) for array in (x, y))
    echo.run(None, {"x": there}, out={"y": back})
    assert_same_bits(y, x)


@pytest.mark.parametrize("kind", [Foreign, Unversioned])
def test_borrowed_memory_lives_as_long_as_it_is_used_and_no_longer(kind: type[Foreign]) -> None:
    x = normal(5)
    is_alive, capsule = weakref.ref(x), kind(x).__dlpack__()
    view = plait.OrtValue.from_dlpack(capsule).numpy()[1:]
    with pytest.raises(BufferError, match="unused"):
        plait.OrtValue.from_dlpack(capsule)
    versioned = plait.OrtValue.from_dlpack(kind(x))
    del x, capsule, versioned
    gc.collect()
    assert is_alive() is not None
    del view
    assert is_alive() is None


def test_a_dtype_that_plait_lacks_is_refused(session: plait.InferenceSession) -> None:
    with pytest.raises(plait.InvalidArgument, match=r"'x'.*code 5"):
        session.run(None, {"x": Foreign(normal(2, 3, dtype=np.complex64))})


def test_pytorch_shares_memory_both_ways() -> None:
    torch = pytest.importorskip("torch")
    text = "(bfloat16[N,3] x) => (bfloat16[N,3] y) { y = Add(x, x) }"
    double = plait.InferenceSession(model(text))
    x = torch.randn(3, 8).bfloat16().T[::2]
    (value,) = double.run_with_ort_values(None, {"x": plait.OrtValue.from_dlpack(x)})
    y = torch.from_dlpack(value)
    assert y.data_ptr() == value.data_ptr()
    del value
    assert torch.equal(y, 2 * x)
    double.run(None, {"x": y.clone()}, out={"y": y})
    assert torch.equal(y, 4 * x)
    with pytest.raises(plait.InvalidArgument, match="detach"):
        double.run(None, {"x": x.requires_grad_()})
    with pytest.raises(plait.InvalidArgument, match="resolve_neg"):
        double.run(None, {"x": torch.randn(2, 3, dtype=torch.complex64).conj().imag})


# ---- The caller's buffers


@pytest.mark.parametrize("form", [np.asarray, memoryview, Foreign, plait.OrtValue])
@pytest.mark.parametrize("name", ["y", "z"])
def test_an_output_is_written_in_the_callers_buffer(
    form: Callable[[Array], Any], name: str, session: plait.InferenceSession
) -> None:
    x, array = normal(2, 4, 3)
    buffer = form(array)
    results = dict(zip("yz", session.run(None, {"x": x}, out={name: buffer}), strict=True))
    assert results[name] is buffer
    np.testing.assert_array_equal(list((results | {name: array}).values()), [-x, x])


def test_an_empty_output_has_an_empty_buffer(session: plait.InferenceSession) -> None:
    x = normal(0, 3)
    assert session.run(["y"], {"x": x}, out={"y": x})[0] is x


MEMORY = normal(12, 3)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"y": np.zeros((4, 3))}, r"needs a row-major float32\[4,3\] buffer.*float64"),
        ({"y": np.zeros((4, 3), ml_dtypes.bfloat16)}, "bfloat16"),
        ({"y": normal(3, 3)}, r"given float32\[3,3\]"),
        ({"y": normal(3, 4).T}, "row-major"),
        ({"y": read_only(normal(4, 3))}, "read-only"),
        ({"y": Foreign(read_only(normal(4, 3)))}, "read-?only"),
        ({"y": np.zeros((4, 3), ">f4")}, "byte order"),
        ({"y": [[0.0] * 3] * 4}, "not list"),
        ({"y": MEMORY[:4]}, "overlaps"),
        ({"y": Foreign(MEMORY[6:10])}, "overlaps"),
        ({"y": MEMORY[7:11], "z": MEMORY[8:]}, "'z'.*overlaps"),
        ({"w": normal(4, 3)}, "no output 'w'"),
    ],
)
def test_an_unfit_buffer_is_refused(
    out: dict[str, Any], message: str, session: plait.InferenceSession
) -> None:
    with pytest.raises(plait.InvalidArgument, match=message):
        session.run(None, {"x": MEMORY[6:2:-1]}, out=out)


# ---- OrtValue and IOBinding. Each test runs on ONNX Runtime too.


@either_engine
def test_a_value_describes_the_array_whose_memory_it_shares(ort: Any) -> None:
    x = normal(2, 3)
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 3], "tensor(float)", 1)
    assert (value.data_ptr(), value.tensor_size_in_bytes()) == (x.ctypes.data, 24)
    assert (value.device_name(), value.is_tensor(), value.has_value()) == ("cpu", True, True)
    value.update_inplace(np.ones((2, 3), np.float32))
    (y,) = ort.InferenceSession(BOTH).run_with_ort_values(["y"], {"x": value})
    np.testing.assert_array_equal([x, -y.numpy()], 1)
    bits = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.zeros(2, np.uint16), 16)
    assert bits.data_type() == "tensor(bfloat16)"


@either_engine
def test_bound_memory_is_read_and_written_at_each_run(ort: Any) -> None:
    session, (x, y) = ort.InferenceSession(BOTH), normal(2, 4, 3)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z")
    binding.bind_output("y", "cpu", 0, 1, y.shape, y.ctypes.data)
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), [x, -x])
        np.testing.assert_array_equal(y, -x)
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data


@either_engine
def test_a_state_may_be_bound_as_input_and_output(ort: Any) -> None:
    session = ort.InferenceSession(model("(float[3] x) => (float[3] y) { y = Add(x, x) }"))
    state = ort.OrtValue.ortvalue_from_shape_and_type([3], np.float32)
    state.update_inplace(np.array([1, 2, 3], np.float32))
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("y", state)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert state.numpy().tolist() == [8, 16, 24]


def test_an_address_that_is_not_the_cpus_is_refused(session: plait.InferenceSession) -> None:
    with pytest.raises(plait.Unsupported, match="cuda"):
        session.io_binding().bind_input("x", "cuda", 0, np.float32, [1, 3], 4096)
    with pytest.raises(plait.InvalidArgument, match="0x0"):
        session.io_binding().bind_input("x", "cpu", 0, np.float32, [1, 3], 0)

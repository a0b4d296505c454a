"""Sparse initializers and inputs, from ONNX files, Python and the command."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import pytest
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

import plait
from support import Array, assert_close, assert_like_oracle, command, model, normal, refusal

PRODUCT = "(float[N,6] x) => (float[N,5] y) { y = MatMul(x, w) }"


def thinned(*shape: int) -> Array:
    dense = normal(*shape)
    return np.where(dense > 0.5, dense, 0)


def sparse(values: ArrayLike, indices: ArrayLike, dims: Any) -> onnx.SparseTensorProto:
    tensors = [numpy_helper.from_array(np.asarray(array), "w") for array in (values, indices)]
    return helper.make_sparse_tensor(tensors[0], tensors[1], dims)


def with_initializer(text: str, weight: onnx.SparseTensorProto) -> bytes:
    proto = onnx.load_from_string(model(text))
    proto.graph.sparse_initializer.append(weight)
    return bytes(proto.SerializeToString())


def ops(session: plait.InferenceSession, feeds: dict[str, Any]) -> set[str]:
    return {op for step in session.plan(feeds)["steps"] for op in step["ops"]}


@pytest.mark.parametrize("find", [np.flatnonzero, np.argwhere])
def test_a_sparse_initializer_stays_sparse_in_a_product(find: Any) -> None:
    w, feeds = thinned(6, 5), {"x": normal(9, 6)}
    content = with_initializer(PRODUCT, sparse(w[w != 0], find(w), w.shape))
    ran = ops(assert_like_oracle(content, feeds), feeds)
    assert "SparseMatMul" in ran
    assert not ran & {"CSR", "CSRToDense", "TransposeCSR", "MatMul"}
    assert_like_oracle(content, feeds, pipeline="reference")


@pytest.mark.parametrize("shape", [(6,), (3, 6), (2, 3, 6)])
def test_other_operators_get_it_dense(shape: tuple[int, ...]) -> None:
    w, feeds = thinned(*shape), {"x": normal(6)}
    text = "(float[6] x) => (float[] y) { y = Add(x, w) }"
    session = plait.InferenceSession(
        with_initializer(text, sparse(w[w != 0], np.argwhere(w), shape))
    )
    assert_close(session.run(None, feeds)[0], feeds["x"] + w, 0)
    assert ("CSRToDense" in ops(session, feeds)) == (len(shape) == 2)


def test_a_constant_node_may_be_sparse() -> None:
    proto = onnx.load_from_string(model(PRODUCT))
    weight = sparse(np.array([2], np.float32), [7], [6, 5])
    proto.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=weight))
    assert_like_oracle(proto.SerializeToString(), {"x": normal(2, 6)})


@pytest.mark.parametrize(
    ("indices", "dims", "cause"),
    [
        ([3, 30], [6, 5], "index 30, outside"),
        ([[0, 1], [1, 5]], [6, 5], "index 5, outside"),
        ([-1, 2], [6, 5], "index -1, outside"),
        ([4, 4], [6, 5], "must rise"),
        ([[2, 0], [1, 4]], [6, 5], "must rise"),
        ([1, 2, 3], [6, 5], "must be int64"),
        ([[0], [1]], [6, 5], "must be int64"),
        ([0.0, 1.0], [6, 5], "must be int64"),
        ([0, 1], [6, -5], "negative"),
    ],
)
def test_a_faulty_initializer_is_refused(indices: Any, dims: list[int], cause: str) -> None:
    with pytest.raises(plait.Error, match=f"sparse weight 'w'.*{cause}"):
        plait.InferenceSession(with_initializer(PRODUCT, sparse(normal(2), indices, dims)))


# Inputs

W = normal(6, 5)


def with_sparse_input(shape: list[int | str]) -> bytes:
    proto = onnx.load_from_string(model(PRODUCT, w=W))
    proto.graph.input[0].CopyFrom(
        helper.make_sparse_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    )
    return bytes(proto.SerializeToString())


def csr(dense: Array, index: type = np.int32) -> dict[str, Any]:
    return {
        "data": dense[dense != 0],
        "indices": dense.nonzero()[1].astype(index),
        "indptr": np.r_[0, np.count_nonzero(dense, axis=1).cumsum()].astype(index),
        "shape": dense.shape,
    }


@pytest.mark.parametrize("shape", [["N", 6], ["N", "K"]])
def test_python_feeds_a_csr_matrix(shape: list[int | str]) -> None:
    session = plait.InferenceSession(with_sparse_input(shape))
    assert [(i.name, i.type) for i in session.get_inputs()] == [("x", "sparse_tensor(float)")]
    for rows, index in (4, np.int32), (0, np.int32), (70, np.int64):
        x = thinned(rows, 6)
        feeds = {"x": SimpleNamespace(**csr(x, index))}
        assert_close(session.run(None, feeds)[0], x @ W)
    assert ops(session, feeds) == {"SparseMatMul"}
    for wrong in x, SimpleNamespace(format="csc", **csr(x)):
        with pytest.raises(plait.Error, match="takes a CSR matrix"):
            session.run(None, {"x": wrong})
    with pytest.raises(plait.Error, match="7"):
        session.run(None, {"x": SimpleNamespace(**csr(thinned(3, 7)))})


def test_only_a_matrix_can_be_a_sparse_input() -> None:
    with pytest.raises(plait.Error, match="sparse input 'x': it has 3 axes"):
        plait.InferenceSession(with_sparse_input([2, 3, 6]))


def test_the_command_reads_scipys_file_and_gives_the_dense_sides_gradient(tmp_path: Path) -> None:
    x, path, out = thinned(8, 6), tmp_path / "model.onnx", tmp_path / "out.npz"
    path.write_bytes(with_sparse_input(["N", 6]))
    words = (path, "--input", f"x={tmp_path / 'x.npz'}", "--output", out)
    np.savez_compressed(tmp_path / "x.npz", format=b"csr", **csr(x))
    command("run", *words)
    assert_close(np.load(out)["y"], x @ W)
    command("grad", *words, "--wrt", "weights")
    assert_close(np.load(out)["w"], x.T @ np.ones((8, 5), np.float32))
    np.savez(tmp_path / "x.npz", format=b"csc", **csr(x))
    assert "must be a CSR matrix" in refusal("run", *words)

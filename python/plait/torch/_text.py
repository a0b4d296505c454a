"""Writing Plait's graph text. Every name in it is made here, so none comes from the user."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, TypeAlias

import sympy
import torch

Size: TypeAlias = Any  # an int, or a SymPy expression in the graph's symbols
Operand: TypeAlias = Any  # a Value, a number, a Size, a list of Sizes, or None

# Each dtype's name in the text, and its number in ONNX.
DTYPES = {
    torch.float32: ("f32", 1),
    torch.uint8: ("u8", 2),
    torch.int8: ("i8", 3),
    torch.int16: ("i16", 5),
    torch.int32: ("i32", 6),
    torch.int64: ("i64", 7),
    torch.bool: ("bool", 9),
    torch.float16: ("f16", 10),
    torch.float64: ("f64", 11),
    torch.bfloat16: ("bf16", 16),
}
_PREDICATES = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}

# From the functions in PyTorch's symbolic numbers to operators.
_ARITHMETIC = {"Add": "Add", "Mul": "Mul", "Max": "Max", "Min": "Min"}
_SIZE_OPERATORS = _ARITHMETIC | {"Mod": "Mod", "PythonMod": "Mod", "CleanDiv": "Div"}
_REAL_OPERATORS = _ARITHMETIC | {
    "FloatPow": "Pow",
    "FloatTrueDiv": "Div",
    "IntTrueDiv": "Div",
    "OpaqueUnaryFn_sqrt": "Sqrt",
    "ToFloat": "Identity",
}


class UnsupportedError(Exception):
    """Says why a node stays in PyTorch."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def _infix(op: str, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    return lambda a, b: a.writer.node(op, b, a) if swapped else a.writer.node(op, a, b)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the text. Only one that stands for a tensor of PyTorch's knows its shape."""

    writer: Writer = field(repr=False)
    name: str
    dtype: torch.dtype
    shape: tuple[Size, ...] = ()
    unflattened: Value | None = None  # the same rows, before their leading axes were merged

    @property
    def rank(self) -> int:
        return len(self.shape)

    def to(self, dtype: torch.dtype, by: str = "Cast") -> Value:
        if dtype == self.dtype:
            return self
        cast = self.writer.node(by, self, to=DTYPES[dtype][1])
        return replace(cast, dtype=dtype, shape=self.shape)

    def reinterpreted(self, dtype: torch.dtype) -> Value:
        return self.to(dtype, by="BitCast")

    def reshape(self, shape: Sequence[Size]) -> Value:
        return replace(self.writer.Reshape(self, list(shape), allowzero=1), shape=tuple(shape))

    def expand(self, shape: Sequence[Size]) -> Value:
        return replace(self.writer.Expand(self, list(shape)), shape=tuple(shape))

    def permute(self, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return self
        shape = tuple(self.shape[axis] for axis in order) if self.shape else ()
        return replace(self.writer.Transpose(self, perm=list(order)), shape=shape)

    def __neg__(self) -> Value:
        return self.writer.Neg(self)

    def __invert__(self) -> Value:
        return self.writer.Not(self)

    __add__, __radd__ = _infix("Add"), _infix("Add", swapped=True)
    __sub__, __rsub__ = _infix("Sub"), _infix("Sub", swapped=True)
    __mul__, __rmul__ = _infix("Mul"), _infix("Mul", swapped=True)
    __truediv__, __rtruediv__ = _infix("Div"), _infix("Div", swapped=True)
    __and__, __or__, __xor__ = _infix("And"), _infix("Or"), _infix("Xor")
    __lt__, __le__ = _infix("Less"), _infix("LessOrEqual")
    __gt__, __ge__ = _infix("Greater"), _infix("GreaterOrEqual")


class Writer:
    """A graph under way. `g.Softmax(x, axis=1)` adds a node, whose result has the dtype of its
    first tensor. A number among the operands takes that dtype too, and a list is of int64."""

    def __init__(self) -> None:
        self.free_symbols: list[sympy.Symbol] = []  # they are further inputs, after all others
        self._inputs: list[str] = []
        self._lines: list[str] = []
        self._defined: dict[tuple[int, str], list[str]] = {}
        self._axes: dict[Size, tuple[Value, int]] = {}  # where each symbolic size can be read
        self._sizes: dict[Size, Value] = {}

    def __getattr__(self, op: str) -> Callable[..., Value]:
        return partial(self.node, op)

    def text(self, results: Iterable[Value]) -> str:
        returned = ", ".join(f"y{i} = {value.name}" for i, value in enumerate(results))
        lines = [f"graph ({', '.join(self._inputs)}) {{", *self._lines, f"return {returned} }}"]
        return "\n".join(lines)

    def input(self, dtype: torch.dtype, shape: Sequence[Size]) -> Value:
        value = Value(self, f"x{len(self._inputs)}", dtype, tuple(shape))
        dims = []
        for axis, size in enumerate(shape):
            if not isinstance(size, int):
                holder, place = self._axes.setdefault(size, (value, axis))
                size = f"{holder.name}_{place}"
            dims.append(size)
        self._inputs.append(f"{value.name}: {_type(dtype, dims)}")
        return value

    def stand_in(self, dtype: torch.dtype, shape: Sequence[int]) -> Value:
        """Holds the place of a weight for `_core.parse`. These come before all other nodes."""
        zero = Value(self, _literal(dtype, [1], [0]), dtype)
        value = self.ConstantOfShape(list(shape), value=zero)
        self._defined.clear()  # the next weight is another, though it may look the same
        return replace(value, dtype=dtype, shape=tuple(shape))

    def node(self, op: str, *operands: Operand, **attrs: object) -> Value:
        return self.results(1, op, *operands, **attrs)[0]

    def results(self, count: int, op: str, *operands: Operand, **attrs: object) -> list[Value]:
        tensors = [each for each in operands if isinstance(each, Value)]
        dtype = tensors[0].dtype if tensors else torch.int64
        inputs = ", ".join("_" if x is None else self.tensor(x, dtype).name for x in operands)
        settings = ", ".join(f"{key}={_attribute(value)}" for key, value in attrs.items())
        names = self._define(count, f" = {op}<{settings}>({inputs})")
        return [Value(self, name, torch.bool if op in _PREDICATES else dtype) for name in names]

    def where(self, condition: Value, then: Operand, otherwise: Operand) -> Value:
        dtype = (then if isinstance(then, Value) else otherwise).dtype
        sides = self.tensor(then, dtype), self.tensor(otherwise, dtype)
        return replace(self.Where(condition, *sides), dtype=dtype)

    def checked(self, value: Value, shape: Sequence[Size]) -> Value:
        """Has the parser hold the value to its dtype and to the sizes that are numbers."""
        dims = [size if isinstance(size, int) else "?" for size in shape]
        (name,) = self._define(1, f": {_type(value.dtype, dims)} = Identity({value.name})")
        return replace(value, name=name, shape=tuple(shape))

    def tensor(self, operand: Operand, dtype: torch.dtype) -> Value:
        """Any operand as a value. `dtype` is for a number or a size."""
        if isinstance(operand, Value):
            return operand
        if isinstance(operand, list | tuple):
            return self._vector([plain(size) for size in operand])
        if isinstance(operand := plain(operand), sympy.Expr):
            return self._number(operand).to(dtype)
        return Value(self, _literal(dtype, [], [operand]), dtype)

    def full(self, shape: Sequence[Size], number: Operand, dtype: torch.dtype) -> Value:
        return self.tensor(number, dtype).to(dtype).expand(shape)

    def _define(self, count: int, definition: str) -> list[str]:
        """Nothing is written twice. A weight that many layers share is thus transposed once."""
        if (count, definition) not in self._defined:
            names = self._defined[count, definition] = [
                f"v{len(self._lines)}_{i}" for i in range(count)
            ]
            self._lines.append(", ".join(names) + definition)
        return self._defined[count, definition]

    def _number(self, number: Size) -> Value:
        """A scalar that follows from sizes, such as 1 / sqrt(width)."""
        if number.is_integer:
            return self.Squeeze(self._size(number), [0])
        if number.is_Number:
            return self.tensor(float(number), torch.float64)
        kind = type(number).__name__
        require(kind in _REAL_OPERATORS, "it takes a number that changes")
        terms = [self._number(term).to(torch.float64) for term in number.args]
        combine = partial(self.node, _REAL_OPERATORS[kind])
        return reduce(combine, terms) if terms[1:] else combine(*terms)

    def _vector(self, sizes: list[Size]) -> Value:
        if all(isinstance(size, int) for size in sizes):
            return Value(self, _literal(torch.int64, [len(sizes)], sizes), torch.int64)
        return self.Concat(*map(self._size, sizes), axis=0)

    def _size(self, size: Size) -> Value:
        """As a vector of one element."""
        if isinstance(size := plain(size), int):
            return self._vector([size])
        if size not in self._sizes:
            self._sizes[size] = self._compute_size(size)
        return self._sizes[size]

    def _compute_size(self, size: Size) -> Value:
        if size.is_Symbol and size not in self._axes:
            # As the size of an empty tensor it is known before the run, which data is not.
            self.free_symbols.append(size)
            if not size.is_nonnegative:
                return self.input(torch.int64, [1])
            self.input(torch.bool, [size, 0])
        if size in self._axes:
            holder, axis = self._axes[size]
            return replace(self.Shape(holder, start=axis, end=axis + 1), dtype=torch.int64)
        kind = type(size).__name__
        require(size.is_integer and size.args, f"the size {size} is not whole arithmetic")
        terms = [self._size(term) for term in size.args]
        if kind == "FloorDiv":
            return (terms[0] - self.Mod(*terms)) / terms[1]
        if kind in ("Pow", "PowByNatural") and size.args[1].is_Integer and size.args[1] > 0:
            kind, terms = "Mul", terms[:1] * int(size.args[1])
        require(kind in _SIZE_OPERATORS, f"the size {size} uses {kind}")
        return reduce(partial(self.node, _SIZE_OPERATORS[kind]), terms)


def plain(size: Any) -> Size:
    """A symbolic number of PyTorch's or SymPy's, as Python's own where it is constant."""
    if isinstance(size, torch.SymInt | torch.SymFloat):
        size = size.node.expr
    if isinstance(size, sympy.Float):
        return float(size)
    return int(size) if isinstance(size, sympy.Integer) else size


def _type(dtype: torch.dtype, dims: Iterable[object]) -> str:
    return f"{DTYPES[dtype][0]}[{','.join(map(str, dims))}]"


def _literal(dtype: torch.dtype, dims: list[int], numbers: Sequence[Any]) -> str:
    return f"{_type(dtype, dims)} {{{', '.join(_element(dtype, each) for each in numbers)}}}"


def _element(dtype: torch.dtype, number: Any) -> str:
    require(isinstance(number, int | float), f"it takes a {type(number).__name__} as a number")
    if dtype.is_floating_point:
        return repr(float(number))
    if dtype == torch.bool:
        return "1" if number else "0"
    limits = torch.iinfo(dtype)
    require(limits.min <= number <= limits.max, f"{number} is out of the range of {dtype}")
    return str(int(number))


def _attribute(value: object) -> str:
    if isinstance(value, Value):
        return value.name
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_attribute, value))}]"
    if isinstance(value, str):
        require(value.isidentifier(), f"it has the mode {value!r}")
        return f'"{value}"'
    if not isinstance(value, int | float):
        raise UnsupportedError("a setting of it changes from call to call")
    return repr(float(value) if isinstance(value, float) else int(value))

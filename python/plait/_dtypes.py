"""The dtypes as Plait, NumPy and ONNX name them. Plait's names are NumPy's, but for "string"."""

import importlib
from typing import Any

import numpy as np

from plait._core import Error

# The dtypes that NumPy learns of when ml_dtypes is imported, and how many bits each has.
ML_DTYPES = {
    "bfloat16": 16,
    "float8_e4m3fn": 8,
    "float8_e4m3fnuz": 8,
    "float8_e5m2": 8,
    "float8_e5m2fnuz": 8,
    "float8_e8m0fnu": 8,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
    "float4_e2m1fn": 4,
    "int4": 4,
    "uint4": 4,
    "int2": 2,
    "uint2": 2,
}

# Each stands at its number in TensorProto.DataType.
_BY_ONNX_NUMBER = (
    *("?", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)

_ONNX_SPELLINGS = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float4_e2m1fn": "float4e2m1",
    "?": "undefined",
}


def onnx_spelling(name: str) -> str:
    return _ONNX_SPELLINGS.get(name, name.replace("_", ""))


def plait_name(dtype: np.dtype[Any]) -> str:
    return "string" if dtype.kind in "OSUT" else dtype.name


def onnx_number(dtype: np.dtype[Any]) -> int:
    if plait_name(dtype) not in _BY_ONNX_NUMBER:
        raise Error(f"ONNX has no dtype {dtype}")
    return _BY_ONNX_NUMBER.index(plait_name(dtype))


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name in ML_DTYPES:
        try:
            scalar: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), name)
            return np.dtype(scalar)
        except (ImportError, AttributeError):
            raise Error(f"an array of {name} needs the ml_dtypes package, 0.5 or later") from None
    return np.dtype(object if name == "string" else name)


def element_dtype(element_type: Any) -> np.dtype[Any]:
    """From what NumPy takes as a dtype, or from ONNX's number for one."""
    if not isinstance(element_type, int):
        dtype: np.dtype[Any] = np.dtype(element_type)
        return dtype
    if not 0 < element_type < len(_BY_ONNX_NUMBER):
        raise Error(f"{element_type} is not the number of an ONNX dtype")
    return numpy_dtype(_BY_ONNX_NUMBER[element_type])

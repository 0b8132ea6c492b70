"""Triton values as NumPy arrays. The interpreter keeps bfloat16 and float8 as bare bits."""

from functools import cache
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, _get_np_dtype

from ... import dtypes

AS_BITS = {
    "bf16": dtypes.DTYPES["bfloat16"],
    "fp8e4nv": dtypes.DTYPES["float8_e4m3fn"],
    "fp8e5": dtypes.DTYPES["float8_e5m2"],
}
_STORED: dict[str, np.dtype] = {}


def stored_as(dtype: Any) -> np.dtype:
    if dtype.name not in _STORED:
        _STORED[dtype.name] = _get_np_dtype(dtype)
    return _STORED[dtype.name]


def handle(data: np.ndarray, dtype: Any) -> Any:
    made = object.__new__(TensorHandle)  # its constructor's checks cost more than most operations
    made.data, made.dtype, made.attr = data, dtype, {}
    return made


def numbers(of: Any) -> np.ndarray:
    """What a handle stands for, in a dtype that NumPy computes in."""
    narrow = AS_BITS.get(of.dtype.name)
    return of.data if narrow is None else of.data.view(narrow).astype(np.float32)


def rounded(values: np.ndarray, dtype: Any, *, towards_zero: bool = False) -> Any:
    """A handle of `values` in `dtype`, converted as a GPU converts."""
    stored = stored_as(dtype)
    target = AS_BITS.get(dtype.name, stored)
    if values.dtype == target:
        return handle(values.view(stored), dtype)
    if not dtypes.is_float(target):
        is_cut = values.dtype.kind == "f" and target.kind != "b"
        return handle(_saturated(values, target) if is_cut else values.astype(target), dtype)
    if target.itemsize == 1:
        largest = dtypes.format_of(target).largest
        values = np.clip(values.astype(np.float64), -largest, largest)
    result = dtypes.narrow(values, target)
    if towards_zero:
        bits = result.view(f"u{target.itemsize}")
        bits -= np.abs(result.astype(np.float64)) > np.abs(values)
    return handle(result.view(stored), dtype)


def _saturated(values: np.ndarray, target: np.dtype) -> np.ndarray:
    # There is no instruction for 8 bits: those are the low half of 16.
    wide = np.dtype(f"{target.kind}{max(target.itemsize, 2)}")
    limits, values = np.iinfo(wide), values.astype(np.float64)
    result = np.where(np.isnan(values), 0, np.maximum(values, limits.min)).astype(wide)
    result[values >= limits.max] = limits.max
    return result.astype(target)


@cache
def _fields(name: str, shape: tuple[int, ...]) -> dict[str, Any]:
    dtype = _DTYPES[name]
    return vars(tl.tensor(None, tl.block_type(dtype, list(shape)) if shape else dtype))


_DTYPES: dict[str, Any] = {}


def tensor(data: np.ndarray, dtype: Any, shape: tuple[int, ...]) -> Any:
    """A Triton tensor of stored `data`. A scalar has the shape (), and its data the shape (1,)."""
    _DTYPES.setdefault(dtype.name, dtype)
    made = object.__new__(tl.tensor)
    made.__dict__.update(_fields(dtype.name, shape))
    made.handle = handle(data if shape else data.reshape(1), dtype)
    return made


def scalar(value: float, dtype: Any) -> Any:
    return tensor(rounded(np.array([value]), dtype).data, dtype, ())


def shape_of(value: Any) -> tuple[int, ...]:
    return value.handle.data.shape if value.type.is_block() else ()

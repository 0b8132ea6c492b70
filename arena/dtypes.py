"""The one table of dtypes, and rounding between them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from .errors import unknown


@dataclass(frozen=True, slots=True)
class FloatFormat:
    name: str
    digits: int  # significand bits, the hidden one included
    smallest_normal: float
    largest: float
    has_infinity: bool = True

    @property
    def roundoff(self) -> float:
        """The largest relative error of rounding to nearest."""
        return 2.0**-self.digits

    @property
    def smallest_subnormal(self) -> float:
        return self.smallest_normal * 2.0 ** (1 - self.digits)


def _format(name: str) -> FloatFormat:
    info = ml_dtypes.finfo(np.dtype(name))
    limits = float(info.smallest_normal), float(info.max)
    return FloatFormat(name, info.nmant + 1, *limits, has_infinity=not name.endswith("fn"))


FLOATS = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
DTYPES: dict[str, np.dtype] = {name: np.dtype(name) for name in (*FLOATS, *INTEGERS, "bool")}

FORMATS = {name: _format(name) for name in FLOATS}
# tf32 is a precision to compute in; nothing is stored in it.
FORMATS["tf32"] = FloatFormat("tf32", 11, 2.0**-126, (2 - 2.0**-10) * 2.0**127)

_SPELLINGS = DTYPES | {
    "float8_e4m3": DTYPES["float8_e4m3fn"],
    "e4m3": DTYPES["float8_e4m3fn"],
    "e5m2": DTYPES["float8_e5m2"],
}
# `dtype.name` is computed in Python on every access, which shows in sweeps of small points.
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_FLOAT_DTYPES = frozenset(DTYPES[name] for name in FLOATS)


def resolve(dtype: Any) -> np.dtype:
    """The NumPy dtype for a name, or for a NumPy, JAX or torch dtype."""
    if isinstance(dtype, str):
        name = dtype
    elif isinstance(dtype, np.dtype | type):
        name = name_of(np.dtype(dtype))
    else:
        name = str(dtype).removeprefix("torch.")
    if name not in _SPELLINGS:
        raise unknown("dtype", name, DTYPES)
    return _SPELLINGS[name]


def name_of(dtype: np.dtype) -> str:
    return _NAMES.get(dtype) or dtype.name


def is_float(dtype: np.dtype) -> bool:
    return dtype in _FLOAT_DTYPES or dtype.kind == "f"


def format_of(dtype: np.dtype) -> FloatFormat:
    return FORMATS[name_of(dtype)]


def widen(array: np.ndarray) -> np.ndarray:
    """A dense copy as a baseline gets it: floats in float64, anything else as it is."""
    return np.array(array, np.float64 if is_float(array.dtype) else None, order="C")


def narrow(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`array` in `dtype`, rounded once, to nearest even. It may be `array` itself."""
    if array.dtype == dtype:
        return array
    with np.errstate(all="ignore"):
        if dtype.kind in "iu" and is_float(array.dtype):
            return np.asarray(np.rint(array)).astype(dtype)
        if (
            array.dtype == np.float64
            and dtype in _FLOAT_DTYPES
            and dtype.type.__module__ != "numpy"
        ):
            array = _to_odd_float32(array)
        return array.astype(dtype)


def _to_odd_float32(array: np.ndarray) -> np.ndarray:
    # ml_dtypes narrows through float32, which rounds twice. An odd last bit on every inexact
    # value makes the second rounding the only one that counts.
    single = array.astype(np.float32)
    bits = single.view(np.uint32)
    inexact = single != array
    bits -= np.abs(single) > np.abs(array)
    bits |= inexact
    return single


def round_to(x: Any, dtype: Any) -> Any:
    """`x` rounded to `dtype` and widened again: a rounding that belongs to the operator."""
    target = resolve(dtype)
    if hasattr(x, "__arena_round_to__"):
        return x.__arena_round_to__(target)
    return widen(narrow(np.asarray(x), target))[()]

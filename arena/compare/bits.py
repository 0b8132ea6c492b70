"""Moving and widening a block's values by their bits, where NumPy goes one element at a time."""

import sys
from functools import cache

import numpy as np

from ..dtypes import DTYPES, name_of

SINGLE, DOUBLE = DTYPES["float32"], DTYPES["float64"]
BITS = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_BY_TABLE = ("float16", "float8_e4m3fn", "float8_e5m2")
_HALF_INFINITY = 0x7C00
_SUBNORMAL = 5e-324


def peak(array: np.ndarray) -> float:
    """The largest value, or NaN if there is one. `argmax` is quicker than `max` at any size."""
    return array.item(array.argmax())


def dense(bits: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Unsigned integers as they are if they are contiguous, or else copied to `out`."""
    if bits.flags.c_contiguous:
        return bits
    step = bits.strides[-1]
    if step > bits.itemsize and step in UNSIGNED and sys.byteorder == "little":
        # Narrowing is vectorised and gathering is not. The last element has no gap to read with it.
        wide = np.lib.stride_tricks.as_strided(
            bits[..., :-1],
            (*bits[..., :-1].shape, step // bits.itemsize),
            (*bits.strides, bits.itemsize),
        )
        np.copyto(out[..., :-1], wide.view(UNSIGNED[step])[..., 0], casting="unsafe")
        out[..., -1] = bits[..., -1]
    else:
        np.copyto(out, bits)
    return out


def widen(array: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`array` itself if it has the dtype of `out`, or else its values in `out`."""
    if array.dtype == out.dtype:
        return array
    name = name_of(array.dtype) if out.dtype == SINGLE and array.dtype.isnative else None
    if name == "bfloat16":
        bits = out.view(np.uint32)
        np.copyto(bits, array.view(np.uint16))
        bits <<= 16
    elif name == "float16" and _widen_finite_halves(array, out):
        pass
    elif name in _BY_TABLE:
        _table(array.dtype).take(array.view(UNSIGNED[array.itemsize]), out=out, mode="wrap")
    else:
        np.copyto(out, array, casting="unsafe")
    return out


def _widen_finite_halves(halves: np.ndarray, out: np.ndarray) -> bool:
    """Whether it could be done by shifting. That is twice as fast as the table."""
    if not _SUBNORMAL > 0:  # a library has told the processor to read subnormals as 0
        return False
    bits = out.view(np.int32)
    np.copyto(bits, halves.view(np.int16))
    positive, negative = peak(bits), peak(out.view(np.uint32)) - 0xFFFF8000
    if max(positive, negative) >= _HALF_INFINITY:
        return False
    bits <<= 13
    bits &= ~0x70000000  # copies of the sign
    out *= 2.0 ** (127 - 15)
    return True


@cache
def _table(dtype: np.dtype) -> np.ndarray:
    return np.arange(256**dtype.itemsize, dtype=UNSIGNED[dtype.itemsize]).view(dtype).astype(SINGLE)

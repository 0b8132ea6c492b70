"""What `assert_close` needs to know of an array from any library."""

import sys
from importlib.util import find_spec
from math import prod
from typing import Any

import numpy as np

from ..arrays import to_numpy
from ..dtypes import DTYPES, name_of
from ..report.difference import Difference
from .host import compare_within, describe
from .tolerance import Tolerance

ON_DEVICE_FROM = 2**16  # fewer elements are compared sooner by copying them


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def dtype_of(array: Any) -> str:
    dtype = array.dtype
    return name_of(dtype) if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def device_of(array: Any) -> str:
    if isinstance(array, np.ndarray | np.generic):
        return "cpu"
    if is_tensor(array):
        return "cpu" if array.is_cpu else str(array.device)
    if hasattr(array, "devices"):
        names = (str(device) if device.platform != "cpu" else "cpu" for device in array.devices())
        return ", ".join(sorted(set(names)))
    return f"cuda:{array.device.id}" if hasattr(array, "__cuda_array_interface__") else "cpu"


def layout_of(array: Any) -> str:
    if not is_tensor(array):
        return "torch.strided"
    return f"quantized {array.qscheme()}" if array.is_quantized else str(array.layout)


def strides_of(array: Any) -> tuple[int, ...]:
    """In elements. JAX arrays are always dense."""
    if is_tensor(array):
        return array.stride()
    if hasattr(array, "strides"):
        return tuple(stride // array.itemsize for stride in array.strides)
    return tuple(prod(array.shape[axis + 1 :]) for axis in range(array.ndim))


def plain(array: Any) -> Any:
    """A sparse or quantized tensor as a plain one; anything else as it is."""
    if not is_tensor(array):
        return array
    if array.is_quantized:
        return array.dequantize()
    return array if array.layout is sys.modules["torch"].strided else array.to_dense()


def compare_arrays(
    actual: Any, expected: Any, device: str, tolerance: Tolerance, name: str
) -> Difference | None:
    """Compare on `device`, where both arrays are, or else on the host."""
    if type(actual) is not np.ndarray or type(expected) is not np.ndarray:
        if device != "cpu" and _suits_device(actual, expected, device):
            from .device import compare_on_device

            return compare_on_device(_as_tensor(actual), _as_tensor(expected), tolerance, name)
        actual, expected = on_host(actual), on_host(expected)
    if actual.dtype.kind == "c" or expected.dtype.kind == "c":
        return _compare_complex(actual, expected, tolerance, name)
    return compare_within(actual, expected, tolerance, name)


def on_host(array: Any) -> np.ndarray:
    if is_tensor(array) and array.is_complex() and array.element_size() == 4:
        array = array.cfloat()  # NumPy has no complex32
    return to_numpy(array)


def _suits_device(actual: Any, expected: Any, device: str) -> bool:
    real = dtype_of(actual) in DTYPES and dtype_of(expected) in DTYPES
    single_gpu = device.startswith("cuda:") and "," not in device
    if not (real and single_gpu and prod(actual.shape) >= ON_DEVICE_FROM and find_spec("torch")):
        return False
    import torch

    return torch.cuda.is_available()


def _as_tensor(array: Any) -> Any:
    import torch

    if is_tensor(array):
        return array.detach().resolve_neg()
    # torch has no negative strides.
    return torch.from_dlpack(array.copy() if min(strides_of(array)) < 0 else array)


def _compare_complex(
    actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance, name: str
) -> Difference | None:
    """Judged by modulus, and reported with a last axis of real and imaginary parts."""
    with np.errstate(all="ignore"):
        wide = actual.astype(complex), expected.astype(complex)
        wrong = ~np.isclose(*wide, tolerance.rtol, tolerance.atol, tolerance.equal_nan)
    if not wrong.any():
        return None
    a, e = (np.stack([array.real, array.imag], axis=-1) for array in (actual, expected))
    return describe(a, e, wrong[..., None] & (a != e), name=name)

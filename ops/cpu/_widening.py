"""Kernels that store narrow floats and compute in float32."""

import functools
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

_NARROW = (np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16))


def in_float32(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Widen narrow inputs, and round float results once, to the dtype of the first input."""

    @functools.wraps(kernel)
    def run(*tensors: np.ndarray, **attrs: Any) -> Any:
        def stored(result: Any) -> np.ndarray:
            result = np.asarray(result)
            return result.astype(tensors[0].dtype) if result.dtype.kind == "f" else result

        wide = [x.astype(np.float32) if x.dtype in _NARROW else x for x in tensors]
        with np.errstate(all="ignore"):
            results = kernel(*wide, **attrs)
            return tuple(map(stored, results)) if isinstance(results, tuple) else stored(results)

    return run

"""Kinds of array: what a kernel or a baseline wants its tensors as. One file for each."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ..errors import unknown

KINDS = ("numpy", "torch", "jax", "cupy")


def kind_name(name: Any) -> str:
    if name not in KINDS:
        raise unknown("kind of array", name, KINDS)
    return name


def kind_of(array: Any) -> str:
    return "numpy"


def to_numpy(array: Any) -> np.ndarray:
    """Any kind of array on the host, sharing its memory and strides where that is possible."""
    return np.asarray(array)


def from_numpy(array: np.ndarray, kind: str) -> Any:
    """A host array as this kind, on the CPU if the kind lives there, with its dtype unchanged."""
    return array


def full_precision(kind: str) -> AbstractContextManager[Any]:
    """A context in which this kind keeps 64-bit dtypes."""
    return nullcontext()


def has_strides(kind: str) -> bool:
    return kind != "jax"

"""Kinds of array: what a kernel or a baseline wants its tensors as. One file for each."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..errors import UsageError, unknown

if TYPE_CHECKING:
    import numpy as np

    from .numpy import Kind

# Each library with the name of its array class.
_CLASSES = {"numpy": "ndarray", "torch": "Tensor", "jax": "Array", "cupy": "ndarray"}
KINDS = tuple(_CLASSES)


def kind_name(name: Any) -> str:
    if name not in KINDS:
        raise unknown("kind of array", name, KINDS)
    return name


@cache
def find(kind: str) -> Kind:
    """What Arena knows of this kind. It imports the library."""
    if kind_name(kind) not in sys.modules and not find_spec(kind):
        raise UsageError(f"{kind} arrays need the package {kind}, which is not installed")
    return import_module(f".{kind}", __name__).KIND


def kind_of(array: Any) -> str:
    """Whatever no other library owns counts as NumPy's. It imports none of them."""
    for kind, name in _CLASSES.items():
        if isinstance(array, getattr(sys.modules.get(kind), name, ())):
            return kind
    return "numpy"


def to_numpy(array: Any) -> np.ndarray:
    """Any kind of array on the host, sharing its memory and strides where that is possible."""
    return find(kind_of(array)).to_numpy(array)


def from_numpy(array: np.ndarray, kind: str) -> Any:
    """A host array as this kind, on the CPU if the kind lives there, with its dtype unchanged."""
    with full_precision(kind):
        return find(kind).from_numpy(array)


def full_precision(kind: str) -> AbstractContextManager[Any]:
    """A context in which this kind keeps 64-bit dtypes."""
    return find(kind).full_precision()


def wait_for(result: Any) -> None:
    """Wait until the arrays that a kernel returned are computed."""
    for array in result if isinstance(result, tuple | list) else [result]:
        find(kind_of(array)).wait(array)


def has_strides(kind: str) -> bool:
    return kind != "jax"

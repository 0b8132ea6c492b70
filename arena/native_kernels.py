"""Kernels in a shared library: C, C++ with `extern "C"`, Rust with `extern "C"`."""

import ctypes
import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .dtypes import INTEGERS, resolve
from .errors import UnsupportedError, UsageError, unknown

_SCALARS: dict[str, Any] = {
    **{name + end: getattr(ctypes, f"c_{name}") for name in INTEGERS for end in ("", "_t")},
    "int": ctypes.c_int,
    "size_t": ctypes.c_size_t,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
_ARGUMENT = re.compile(
    r"(?:const\s+)?(?:(?P<element>\w+)\s*\*\s*|(?P<type>\w+)\s+)?"
    r"(?P<name>[A-Za-z_]\w*)(?:\.(?P<part>\w+)(?:\[(?P<axis>-?\d+)\])?)?"
)
_PARTS = ("size", "ndim", "shape", "strides")


@dataclass(frozen=True, slots=True)
class _Argument:
    text: str
    type: str | None
    element: np.dtype | None  # of a pointer that states it
    name: str
    part: str | None
    axis: int | None

    @classmethod
    def parse(cls, text: str) -> "_Argument":
        found = _ARGUMENT.fullmatch(text)
        if not found or (found["axis"] and found["part"] not in ("shape", "strides")):
            raise UsageError(
                f"native argument {text!r} is not like `x`, `x.size`, `int x.shape[0]`, "
                f"`x.strides` or `float alpha`"
            )
        if found["type"] and found["type"] not in _SCALARS:
            raise unknown("C type", found["type"], _SCALARS)
        if found["part"] and found["part"] not in _PARTS:
            raise unknown(f"property of {found['name']}", found["part"], _PARTS)
        axis = int(found["axis"]) if found["axis"] else None
        element = found["element"]
        dtype = None if element in (None, "void") else resolve(_SCALARS.get(element, element))
        return cls(text, found["type"], dtype, found["name"], found["part"], axis)

    @property
    def is_attribute(self) -> bool:
        return bool(self.type and not self.part)

    def value(self, given: Any) -> Any:
        if self.is_attribute:
            return self._scalar(given)
        if not isinstance(given, np.ndarray):
            raise UsageError(f"native argument {self.text!r} needs one NumPy array on the cpu")
        if self.element is not None and given.dtype != self.element:
            raise UnsupportedError(f"native argument {self.text!r} cannot take {given.dtype}")
        if not self.part:
            return ctypes.c_void_p(given.ctypes.data)
        numbers = getattr(given, self.part)
        if self.part == "strides":
            numbers = tuple(stride // given.itemsize for stride in numbers)
        if self.axis is not None:
            if not -given.ndim <= self.axis < given.ndim:
                raise UsageError(f"native argument {self.text!r}: the shape is {given.shape}")
            numbers = numbers[self.axis]
        if isinstance(numbers, tuple):
            return (_SCALARS[self.type or "int64"] * len(numbers))(*map(self._scalar, numbers))
        return self._scalar(numbers)

    def _scalar(self, number: Any) -> Any:
        name = self.type or "int64"
        try:
            scalar = _SCALARS[name](number)
        except TypeError:
            scalar = None
        # ctypes wraps an integer around in silence.
        if scalar is None or (name not in ("float", "double") and scalar.value != number):
            raise UsageError(f"native argument {self.text!r}: {number!r:.40} is no {name}")
        return scalar


def native(
    library: str | os.PathLike[str] | ctypes.CDLL,
    symbol: str,
    arguments: str | Sequence[str],
    *,
    inputs: str | Sequence[str] | None = None,
    status: bool = False,
) -> Callable[..., None]:
    """A kernel that calls the C function `symbol` with `arguments`, as in "x, out, x.size".

    - `x` points to a tensor's first element, and `float* x` also states its dtype. Outputs are
      `out`, or `out0`, `out1` and so on.
    - `x.size`, `x.ndim`, `x.shape[0]` and `x.strides[0]` (in elements) are int64, and `x.shape`
      and `x.strides` point to arrays of them. A C type in front changes that: `int x.size`.
    - `float alpha` is the attribute `alpha`.

    The kernel takes its inputs in the order in which they appear, or in that of `inputs`. A tensor
    whose strides it does not ask for is always contiguous. With `status`, the function returns an
    int, and anything but 0 is a failure.
    """
    parsed = [_Argument.parse(text) for text in _listed(arguments)]
    attributes = list(dict.fromkeys(a.name for a in parsed if a.is_attribute))
    tensors = list(dict.fromkeys(a.name for a in parsed if not a.is_attribute))
    outputs = [name for name in tensors if re.fullmatch(r"out\d*", name)]
    outputs.sort(key=lambda name: int(name[3:] or 0))
    pointers = [a.name for a in parsed if not a.type and not a.part and a.name not in outputs]
    order = list(dict.fromkeys(pointers)) if inputs is None else _listed(inputs)
    for name in tensors:
        if name not in (*order, *outputs):
            raise unknown("tensor", name, [*order, *outputs])
    signature = _signature(order, [*attributes, *(["out"] if outputs else [])])
    strides = {n: {a.axis for a in parsed if a.name == n and a.part == "strides"} for n in tensors}
    function = _load(library, symbol, status)

    def kernel(*args: Any, **named: Any) -> None:
        if outputs:
            buffers = out if isinstance(out := named.pop("out"), tuple) else (out,)
            if len(buffers) != len(outputs):
                raise UsageError(
                    f"{symbol} takes {len(outputs)} output(s), but the operator has {len(buffers)}"
                )
            named.update(zip(outputs, buffers, strict=True))
        named.update(zip(order, args, strict=True))
        # It cannot be told of these layouts, though it can of another tensor's.
        unfit = {n: named[n] for n in tensors if not _fits(named[n], strides[n])}
        named.update({name: array.copy() for name, array in unfit.items()})
        code = function(*[argument.value(named[argument.name]) for argument in parsed])
        for name, array in unfit.items():
            if array.tobytes() != named[name].tobytes():
                array[...] = named[name]
        if code:
            raise RuntimeError(f"{symbol} returned the status {code}")

    kernel.__name__ = kernel.__qualname__ = symbol
    kernel.__signature__ = signature  # type: ignore[attr-defined]
    kernel.contiguous_only = not any(strides.values())  # type: ignore[attr-defined]
    return kernel


def _listed(items: str | Sequence[str]) -> list[str]:
    return [item.strip() for item in (items.split(",") if isinstance(items, str) else items)]


def _signature(positional: list[str], keywords: list[str]) -> inspect.Signature:
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.KEYWORD_ONLY
    try:
        return inspect.Signature(
            [inspect.Parameter(name, kinds[0]) for name in positional]
            + [inspect.Parameter(name, kinds[1]) for name in keywords]
        )
    except ValueError as error:
        raise UsageError(f"native arguments: {error}") from None


def _load(library: str | os.PathLike[str] | ctypes.CDLL, symbol: str, status: bool) -> Any:
    if not isinstance(library, ctypes.CDLL):
        # The loader does not look for a bare name in the working directory.
        path = Path(library).resolve() if Path(library).exists() else library
        try:
            library = ctypes.CDLL(str(path))
        except OSError as error:
            raise UsageError(f"cannot load the library: {error}") from None
    try:
        function = library[symbol]
    except AttributeError:
        raise UsageError(
            f'{library._name} has no function {symbol!r}; C++ needs extern "C", and Rust '
            f"no_mangle as well"
        ) from None
    function.restype = ctypes.c_int if status else None
    return function


def _fits(array: Any, told: set[int | None]) -> bool:
    """Whether every stride that the function is not told is the one that it would assume."""
    if None in told or not isinstance(array, np.ndarray) or not array.size:
        return True
    assumed = array.itemsize
    for axis in reversed(range(array.ndim)):
        if axis in told or axis - array.ndim in told:
            assumed = array.strides[axis]
        elif array.shape[axis] > 1 and array.strides[axis] != assumed:
            return False
        assumed *= array.shape[axis]
    return True

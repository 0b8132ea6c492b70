"""Stand-ins, while a trace runs, for functions that never ask their arguments how to proceed.

`np.zeros` must give an array that traced values can be added into, and `np.asarray` or `math.exp`
must not strip them. Other threads, and the libraries themselves, still get the originals.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from . import movement
from .array import Traced, innermost, is_library, plain, traced
from .interpreter import Interpreter
from .scalar import elementwise

_CONSTRUCTORS = "eye identity indices linspace ones ones_like tri zeros zeros_like"
_CONVERTERS = "array asanyarray asarray ascontiguousarray asfortranarray"
# These turn a list into a plain array before they look at what it holds.
_TAKING_LISTS = "amax amin argmax argsort average cumsum max mean median min prod sort std sum var"
_MATH_AS_NUMPY = """acos asin atan atan2 copysign cos cosh exp exp2 expm1 fabs hypot isfinite isinf
isnan log10 log1p log2 pow sin sinh sqrt tan tanh"""
_MATH = {
    **{name: getattr(np, name) for name in _MATH_AS_NUMPY.split()},
    **{name: elementwise(getattr(math, name)) for name in ("erf", "erfc", "gamma", "lgamma")},
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
}


class _Thread(threading.local):
    traces: tuple[Interpreter, ...] = ()


thread = _Thread()


@cache
def is_traced_code(module: str) -> bool:
    own = module.startswith(("arena.tracing", "arena.budget", "arena.dtypes"))
    return not (own or is_library(module) or module.startswith("ml_dtypes"))


def _traces_of_caller() -> list[Interpreter]:
    module = sys._getframe(2).f_globals.get("__name__", "")
    if not thread.traces or not is_traced_code(module):
        return []
    return [trace for trace in thread.traces if not module.startswith(trace.home)]


def _adopted(array: Any, traces: Iterable[Interpreter]) -> Any:
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
        for trace in traces:
            if type(array) is not Traced or array.interpreter.depth < trace.depth:
                array = traced(trace, array)
    return array


def _constructor(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: _adopted(original(*args, **options), _traces_of_caller())


def _arange(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: _adopted(original(*plain(args), **options), _traces_of_caller())


def _empty(original: Callable[..., Any]) -> Callable[..., Any]:
    def empty(*args: Any, **options: Any) -> Any:
        array = original(*args, **options)
        if (traces := _traces_of_caller()) and type(array) is np.ndarray:
            array.fill(0)  # stale memory would count as inexact constants
        return _adopted(array, traces)

    return empty


def _full(original: Callable[..., Any]) -> Callable[..., Any]:
    def full(
        a: Any = None, fill_value: Any = None, dtype: Any = None, *args: Any, **options: Any
    ) -> Any:
        shape = options.pop("shape") if a is None else a  # full_like has a keyword `shape` too
        if type(fill_value) is not Traced or type(shape) is Traced:
            array = original(shape, fill_value, dtype, *args, **options)
        else:
            blank = original(plain(shape), fill_value.raw, dtype, *args, **options)
            array = np.broadcast_to(fill_value, blank.shape).astype(blank.dtype, order="C")
        return _adopted(array, _traces_of_caller())

    return full


def _converter(original: Callable[..., Any]) -> Callable[..., Any]:
    layout = {np.ascontiguousarray: "C", np.asfortranarray: "F"}.get(original)
    copies = original is np.array

    def convert(*args: Any, **options: Any) -> Any:
        interpreter = innermost(args[:1]) if thread.traces else None
        if interpreter is None:
            array: Any = original(*args, **options)
            return array if args and array is args[0] else _adopted(array, _traces_of_caller())
        array = traced(interpreter, args[0])
        if type(array.raw) is not np.ndarray:
            array = array[...]
        if (dtype := args[1] if len(args) > 1 else options.get("dtype")) is not None:
            array = array.astype(dtype, copy=False)
        order = options.get("order", layout) or "K"
        if options.get("copy", copies) or (order in "CF" and not array.flags[order]):
            array = array.copy(order)
        missing = options.get("ndmin", 1 if layout else 0) - array.ndim
        return array[(None,) * missing] if missing > 0 else array

    return convert


def on_traced(implementation: Callable[..., Any], original: Callable[..., Any]) -> Any:
    def dispatch(*args: Any, **options: Any) -> Any:
        return (original if innermost(args) is None else implementation)(*args, **options)

    return dispatch


def _taking_lists(original: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        if args and type(args[0]) in (list, tuple) and (interpreter := innermost(args[0])):
            return original(traced(interpreter, args[0]), *args[1:], **options)
        return original(*args, **options)

    return call


def _fsum(original: Callable[..., Any]) -> Callable[..., Any]:
    return lambda terms: on_traced(sum, original)(list(terms))


def vectorized(self: Any, *operands: Any) -> Any:
    function = self.pyfunc
    if getattr(function, "__module__", None) == __name__:  # a stand-in
        function = function.__wrapped__
    if isinstance(function, BuiltinFunctionType) and function.__module__ == "math":
        return _MATH.get(function.__name__, elementwise(function))(*operands)
    if self.signature or self.excluded:
        innermost(operands).give_up("np.vectorize is traced on scalar functions only")
    arrays = np.broadcast_arrays(*operands)
    results = [function(*row) for row in zip(*[array.ravel() for array in arrays], strict=True)]
    result = traced(innermost(operands), results).reshape(arrays[0].shape)
    return result.astype(self.otypes[0]) if self.otypes else result


_WRAPPERS = {
    _CONSTRUCTORS: _constructor,
    _CONVERTERS: _converter,
    _TAKING_LISTS: _taking_lists,
    "arange": _arange,
    "empty empty_like": _empty,
    "full full_like": _full,
}
# A module, a name in it, and what makes a stand-in from the original.
STAND_INS: list[tuple[Any, str, Callable[[Any], Any]]] = [
    *((np, name, wrap) for names, wrap in _WRAPPERS.items() for name in names.split()),
    *((math, name, partial(on_traced, function)) for name, function in _MATH.items()),
    (math, "fsum", _fsum),
    (np.lib.stride_tricks, "as_strided", partial(on_traced, movement.strided)),
]

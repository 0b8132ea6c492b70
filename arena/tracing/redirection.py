"""Stand-ins, while a trace runs, for functions that never ask their arguments how to proceed.

`np.zeros` must give an array that traced values can be added into, and `np.asarray` or `math.exp`
must not strip them. Other threads, and the libraries themselves, still get the originals.
"""

import inspect
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

import numpy as np

from . import movement, reductions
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


_thread = _Thread()
_lock = threading.Lock()
_running = 0
_stand_ins: dict[int, Any] = {}  # by the id of the original, which each one keeps alive
_sites: dict[tuple[int, str], tuple[dict[str, Any], str, Any]] = {}  # namespace, name, original
_bodies: dict[FunctionType, CodeType] = {}  # the original code of each


@cache
def _is_traced_code(module: str) -> bool:
    own = module.startswith(("arena.tracing", "arena.budget", "arena.dtypes"))
    return not (own or is_library(module) or module.startswith("ml_dtypes"))


def _traces_of_caller() -> list[Interpreter]:
    module = sys._getframe(2).f_globals.get("__name__", "")
    if not _thread.traces or not _is_traced_code(module):
        return []
    return [trace for trace in _thread.traces if not module.startswith(trace.home)]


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
        interpreter = innermost(args[:1]) if _thread.traces else None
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


def _on_traced(implementation: Callable[..., Any], original: Callable[..., Any]) -> Any:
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
    return lambda terms: _on_traced(sum, original)(list(terms))


def _vectorized(self: Any, *operands: Any) -> Any:
    function = self.pyfunc
    if id(getattr(function, "__wrapped__", None)) in _stand_ins:
        function = function.__wrapped__
    if isinstance(function, BuiltinFunctionType) and function.__module__ == "math":
        return _MATH.get(function.__name__, elementwise(function))(*operands)
    if self.signature or self.excluded:
        innermost(operands).give_up("np.vectorize is traced on scalar functions only")
    arrays = np.broadcast_arrays(*operands)
    results = [function(*row) for row in zip(*[array.ravel() for array in arrays], strict=True)]
    result = traced(innermost(operands), results).reshape(arrays[0].shape)
    return result.astype(self.otypes[0]) if self.otypes else result


def _register(module: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    original = getattr(module, name)
    stand_in = _stand_ins.setdefault(id(original), wrap(original))
    stand_in.__name__, stand_in.__wrapped__ = name, original
    _sites[id(vars(module)), name] = vars(module), name, original


for _name in _CONSTRUCTORS.split():
    _register(np, _name, _constructor)
_register(np, "arange", _arange)
for _name in _CONVERTERS.split():
    _register(np, _name, _converter)
for _name in _TAKING_LISTS.split():
    _register(np, _name, _taking_lists)
for _name in ("empty", "empty_like"):
    _register(np, _name, _empty)
for _name in ("full", "full_like"):
    _register(np, _name, _full)
for _name, _function in _MATH.items():
    _register(math, _name, partial(_on_traced, _function))
_register(math, "fsum", _fsum)
_register(np.lib.stride_tricks, "as_strided", partial(_on_traced, movement.strided))
_VECTORIZE = np.vectorize.__call__
_TRACED_VECTORIZE = _on_traced(_vectorized, _VECTORIZE)


def _relay(*args: Any, _stand_in: Callable[..., Any], **options: Any) -> Any:
    return _stand_in(*args, **options)


def _register_scipy() -> None:
    """These get another body, since a baseline may be one of them, or a `partial` of one."""
    special = sys.modules.get("scipy.special")
    if hasattr(special, "softmax") and not _bodies:
        for name in ("softmax", "log_softmax", "logsumexp"):
            function = inspect.unwrap(getattr(special, name))
            code, keywords = function.__code__, function.__kwdefaults__ or {}
            twin = FunctionType(code, function.__globals__, name, function.__defaults__)
            twin.__kwdefaults__ = keywords
            stand_in = _on_traced(getattr(reductions, name), twin)
            function.__kwdefaults__ = keywords | {"_stand_in": stand_in}
            _bodies[function] = code


def _install() -> None:
    for namespace, name, original in _sites.values():
        if namespace.get(name) is original:
            namespace[name] = _stand_ins[id(original)]
    for function in _bodies:
        function.__code__ = _relay.__code__
    np.vectorize.__call__ = _TRACED_VECTORIZE  # type: ignore[method-assign]


def _restore() -> None:
    for namespace, name, original in _sites.values():
        if namespace.get(name) is _stand_ins[id(original)]:
            namespace[name] = original
    for function, code in _bodies.items():
        function.__code__ = code
    np.vectorize.__call__ = _VECTORIZE  # type: ignore[method-assign]


@contextmanager
def redirected(interpreter: Interpreter) -> Iterator[None]:
    global _running
    outer = _thread.traces
    interpreter.depth = len(outer)
    try:
        with _lock:
            _running += 1
            _register_scipy()
            _install()
        _thread.traces = (*outer, interpreter)
        yield
    finally:
        _thread.traces = outer
        with _lock:
            _running -= 1
            if not _running:
                _restore()


_searched_modules: set[str] = set()


def find_imported_names(namespaces: Iterable[dict[str, Any]]) -> bool:
    """Redirect names bound as by `from numpy import zeros` from now on. True if any is new.

    Looking through every module is slow, so it waits until a trace has failed.
    """
    with _lock:
        known = len(_sites)
        fresh = sys.modules.keys() - _searched_modules
        _searched_modules.update(fresh)
        modules = [sys.modules.get(name) for name in fresh if _may_hold_baselines(name)]
        for namespace in [*namespaces, *(getattr(module, "__dict__", {}) for module in modules)]:
            if _may_hold_baselines(namespace.get("__name__", "")):
                for name, value in list(namespace.items()):
                    if id(value) in _stand_ins:
                        _sites[id(namespace), name] = namespace, name, value
        return len(_sites) > known


def _may_hold_baselines(module: str) -> bool:
    return _is_traced_code(module) and module.partition(".")[0] not in sys.stdlib_module_names

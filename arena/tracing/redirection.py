"""Putting the stand-ins in place while any trace runs, and the originals back afterwards."""

import inspect
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from . import reductions
from .interpreter import Interpreter
from .stand_ins import STAND_INS, is_traced_code, on_traced, thread, vectorized

_lock = threading.Lock()
_running = 0
_stand_ins: dict[int, Any] = {}  # by the id of the original, which each one keeps alive
# A namespace, a name in it, the original and its stand-in.
_sites: dict[tuple[int, str], tuple[dict[str, Any], str, Any, Any]] = {}
_bodies: dict[FunctionType, CodeType] = {}  # the original code of each

_VECTORIZE = np.vectorize.__call__
_TRACED_VECTORIZE = on_traced(vectorized, _VECTORIZE)


def _add_site(namespace: dict[str, Any], name: str, original: Any) -> None:
    _sites[id(namespace), name] = namespace, name, original, _stand_ins[id(original)]


for _module, _name, _wrap in STAND_INS:
    _original = getattr(_module, _name)
    _stand_in = _stand_ins.setdefault(id(_original), _wrap(_original))
    _stand_in.__name__, _stand_in.__wrapped__ = _name, _original
    _add_site(vars(_module), _name, _original)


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
            stand_in = on_traced(getattr(reductions, name), twin)
            function.__kwdefaults__ = keywords | {"_stand_in": stand_in}
            _bodies[function] = code


def _install() -> None:
    for namespace, name, original, stand_in in _sites.values():
        if namespace.get(name) is original:
            namespace[name] = stand_in
    for function in _bodies:
        function.__code__ = _relay.__code__
    np.vectorize.__call__ = _TRACED_VECTORIZE  # type: ignore[method-assign]


def _restore() -> None:
    for namespace, name, original, stand_in in _sites.values():
        if namespace.get(name) is stand_in:
            namespace[name] = original
    for function, code in _bodies.items():
        function.__code__ = code
    np.vectorize.__call__ = _VECTORIZE  # type: ignore[method-assign]


@contextmanager
def redirected(interpreter: Interpreter) -> Iterator[None]:
    global _running
    outer = thread.traces
    interpreter.depth = len(outer)
    try:
        with _lock:
            _running += 1
            _register_scipy()
            _install()
        thread.traces = (*outer, interpreter)
        yield
    finally:
        thread.traces = outer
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
                        _add_site(namespace, name, value)
        return len(_sites) > known


def _may_hold_baselines(module: str) -> bool:
    return is_traced_code(module) and module.partition(".")[0] not in sys.stdlib_module_names

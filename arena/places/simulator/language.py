"""What Python's syntax means inside a Triton function. Constants stay plain Python values."""

import inspect
import operator
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from types import MethodType, SimpleNamespace
from typing import Any

import triton.language as tl
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.language.extra.cuda import libdevice
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction

from . import reductions, replay, shortcuts
from .builder import SEMANTIC, not_simulated
from .source import rewritten
from .values import numbers, scalar

_BINARY = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv"},
    **{"Mod": "mod", "Pow": "pow", "LShift": "lshift", "RShift": "rshift"},
    **{"BitAnd": "and", "BitOr": "or", "BitXor": "xor"},
    **{"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"},
}
_OF_PYTHON: dict[str, Callable[[Any, Any], bool]] = {
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}
_UNARY = {"USub": "__neg__", "UAdd": "__pos__", "Invert": "__invert__", "Not": "__not__"}
_SEQUENCES = (list, tuple, tl.tuple)
_JITTED = (JITFunction, InterpretedFunction)


def plain(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def variable(value: Any) -> Any:
    """A number becomes a tensor when it is assigned, and so gets a dtype."""
    value = plain(value)
    return replay.call(tl.core.to_tensor, value) if isinstance(value, int | float) else value


def variables(values: Any) -> list[Any]:
    return [variable(value) for value in plain(values)]


def truth(value: Any) -> bool:
    value = plain(value.condition if isinstance(value, tl.condition) else value)
    if not isinstance(value, tl.tensor):
        return bool(value)
    if value.handle.data.size != 1:
        raise reductions.BranchOnBlock("a condition must be a scalar, not a block")
    return bool(numbers(value.handle).item())


def binary(name: str, left: Any, right: Any) -> Any:
    left, right = plain(left), plain(right)
    if name in _OF_PYTHON:
        return _OF_PYTHON[name](left, right)
    method = _BINARY[name]
    if isinstance(left, tl.tensor) or isinstance(right, tl.tensor):
        return shortcuts.binary(method, left, right)
    if isinstance(left, _SEQUENCES):
        left = tuple(map(plain, left))
    if isinstance(right, _SEQUENCES):
        right = tuple(map(plain, right))
    return getattr(operator, f"__{method}__")(left, right)


def unary(name: str, operand: Any) -> Any:
    operand = plain(operand)
    if isinstance(operand, tl.tensor):
        return operand if name == "UAdd" else replay.call(getattr(tl.tensor, _UNARY[name]), operand)
    return getattr(operator, _UNARY[name])(operand)


def logical(name: str, *operands: Callable[[], Any]) -> Any:
    """`and` and `or`: constants cut them short, and tensors are combined element by element."""
    tensors = []
    for operand in operands:
        value = plain(operand())
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == (name == "Or"):
            return value
    combine = tl.tensor.logical_or if name == "Or" else tl.tensor.logical_and
    return reduce(partial(replay.call, combine), tensors) if tensors else value


def attribute(owner: Any, name: str) -> Any:
    if name == "value" and not hasattr(owner, name):
        return owner  # the compiler would have wrapped it in a constexpr
    if name not in ("value", "type"):
        owner = plain(owner)
    if name == "T" and isinstance(owner, tl.tensor):
        return SEMANTIC.permute(owner, (1, 0))
    found = getattr(owner, name)
    if isinstance(found, _JITTED) and isinstance(owner, tl.core.base_value):
        return partial(callee(found), owner)
    return found


class Indexed:
    def __init__(self, value: Any) -> None:
        self.value = plain(value)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.value, tl.tensor):
            return shortcuts.index(self.value, index)
        if isinstance(self.value, tl.tuple):
            return self.value.values[plain(index)]
        return self.value[plain(index)]


def callee(function: Any) -> Callable[..., Any]:
    """What a call of `function` runs."""
    function = plain(function)
    if isinstance(function, _JITTED):
        return rewritten(as_jitted(function), sys.modules[__name__])
    if isinstance(function, MethodType):
        return partial(_resolve(function.__func__), function.__self__)
    return function if isinstance(function, partial) else _resolve(function)


def as_jitted(function: Any) -> Any:
    """With TRITON_INTERPRET set, `@triton.jit` makes another kind of object."""
    return function if isinstance(function, JITFunction) else _jitted(function)


@cache
def _jitted(function: Any) -> Any:
    return JITFunction(function.fn, **function.kwargs)


@cache
def _resolve(function: Any) -> Callable[..., Any]:
    if function in _REPLACED:
        return _REPLACED[function]
    if getattr(function, "__module__", None) == "triton.language.extra.libdevice":
        function = getattr(libdevice, function.__name__)  # each back end fills these stubs in
    if tl.core.is_builtin(function):
        context = {"_semantic": SEMANTIC, "_generator": _GENERATOR}
        wanted = inspect.signature(function).parameters
        if "_semantic" in wanted and "_generator" not in wanted:
            return partial(replay.call, function)
        return partial(function, **{name: context[name] for name in context if name in wanted})
    return lambda *args, **kwargs: function(*map(plain, args), **kwargs)


def _range(arg1: Any, arg2: Any = None, step: Any = None, *_: Any, **hints: Any) -> Iterator[Any]:
    ends = (0, arg1) if plain(arg2) is None else (arg1, arg2)
    limits = [variable(limit) for limit in (*ends, 1 if plain(step) is None else step)]
    dtype = reduce(SEMANTIC.integer_promote_impl, [limit.dtype for limit in limits])
    return (scalar(i, dtype) for i in range(*(limit.handle.data.item() for limit in limits)))


def _static_range(arg1: Any, arg2: Any = None, step: Any = None) -> range:
    start, end = (0, arg1) if plain(arg2) is None else (arg1, arg2)
    return range(plain(start), plain(end), plain(step) or 1)


def _static_assert(cond: Any, msg: str = "") -> None:
    if not truth(cond):
        raise CompileTimeAssertionFailure(None, None, plain(msg))


def _extreme(of_numbers: Any, of_tensors: Any, *values: Any, **options: Any) -> Any:
    if any(isinstance(value, tl.tensor) for value in values):
        return reduce(partial(replay.call, of_tensors, **options), values)
    return of_numbers(*map(plain, values))


def _reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False) -> Any:
    combine = reductions.Combiner(plain(combine_fn).fn, callee(combine_fn))
    return reductions.reduce(input, plain(axis), combine, plain(keep_dims))


def _reduce_with_indices(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False) -> Any:
    return _reduce((input, reductions.positions(input, plain(axis))), axis, combine_fn, keep_dims)


def _scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False) -> Any:
    combine = reductions.Combiner(plain(combine_fn).fn, callee(combine_fn))
    return reductions.scan(input, plain(axis), combine, plain(reverse))


def _hint(input: Any, values: Any) -> Any:
    return input


def _map_elementwise(scalar_fn: Any, *args: Any, pack: Any = 1) -> Any:
    if plain(pack) != 1:
        raise not_simulated("tl.map_elementwise with pack > 1")
    return reductions.each(callee(scalar_fn), args)


_GENERATOR = SimpleNamespace(
    call_JitFunction=lambda function, args, kwargs: callee(function)(*args, **kwargs)
)
_REPLACED: dict[Any, Callable[..., Any]] = {
    range: _range,
    min: partial(_extreme, min, tl.minimum),
    max: partial(_extreme, max, tl.maximum),
    print: partial(tl.device_print, _semantic=SEMANTIC),
    tl.range: _range,
    tl.static_range: _static_range,
    tl.static_assert: _static_assert,
    tl.multiple_of: _hint,
    tl.max_contiguous: _hint,
    tl.max_constancy: _hint,
    tl.map_elementwise: _map_elementwise,
    tl.reduce: _reduce,
    tl.tensor.reduce: _reduce,
    tl.core._reduce_with_indices: _reduce_with_indices,
    tl.associative_scan: _scan,
    tl.tensor.associative_scan: _scan,
}

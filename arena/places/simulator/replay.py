"""Check the types of a call once, then repeat its operations for every program of a grid.

A built-in function of Triton sees only types and constants, as it was written for a compiler. So
with the same ones it asks the builder for the same operations, which cost far less than its checks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import TensorHandle

from .builder import BUILDER, SEMANTIC
from .values import handle

# Given constants, these give constants.
_PURE = ("get_", "create_splat", "create_broadcast", "create_make_range", "create_fp_")
_MOST_SCRIPTS = 2**12


class _Unrepeatable(Exception):
    """An argument is neither a tensor nor a plain constant."""


@dataclass(slots=True)
class _Script:
    # A method, its arguments, and which of them come from which earlier value.
    steps: list[tuple[Any, list[Any], list[tuple[int, int]]]] = field(default_factory=list)
    fields: dict[str, Any] | None = None  # of the tensor that results, if one does
    result: int | None = None  # where its handle is among the values; None for a constant

    def run(self, values: list[Any]) -> Any:
        for method, arguments, links in self.steps:
            for position, source in links:
                arguments[position] = values[source]
            values.append(method(*arguments))
        if self.fields is None:
            return None
        made = object.__new__(tl.tensor)
        made.__dict__.update(self.fields)
        if self.result is not None:
            made.handle = values[self.result]
        return made


class _Recorder:
    """Stands in for the builder."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.script = _Script()
        self.is_complete = True

    def source_of(self, value: Any) -> int | None:
        if not isinstance(value, TensorHandle):
            return None
        return next((at for at, known in enumerate(self.values) if known is value), None)

    def own(self, argument: Any) -> Any:
        """A handle for each operand, so that `x * x` does not record that both are one."""
        if type(argument) is not tl.tensor:
            return argument
        self.values.append(handle(argument.handle.data, argument.handle.dtype))
        return tl.tensor(self.values[-1], argument.type)

    def __getattr__(self, name: str) -> Any:
        method = getattr(BUILDER, name)

        def record(*arguments: Any, **keywords: Any) -> Any:
            result = method(*arguments, **keywords)
            sources = enumerate(map(self.source_of, arguments))
            links = [(position, source) for position, source in sources if source is not None]
            nested = [x for part in arguments if isinstance(part, list | tuple) for x in part]
            if keywords or any(isinstance(x, TensorHandle) for x in nested):
                self.is_complete = False
            if links or not name.startswith(_PURE):
                self.script.steps.append((method, list(arguments), links))
                self.values.append(result)
                self.is_complete &= result is None or isinstance(result, TensorHandle)
            return result

        return record if callable(method) else method


def _constant(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (int, bool, str, tl.PropagateNan):
        return kind, value
    if kind is float:
        return value.hex()
    if kind is tl.constexpr:
        return _constant(value.value)
    if kind is tl.dtype:
        return (value.name,)
    if kind in (tuple, list, tl.tuple):
        return (kind, *map(_constant, value))
    raise _Unrepeatable


_scripts: dict[tuple[Any, ...], _Script | None] = {}


def call(builtin: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`builtin(*args, **kwargs)`, as inside a kernel."""
    parts: list[Any] = [builtin, *kwargs]
    values = []
    try:
        for value in (*args, *kwargs.values()):
            if type(value) is tl.tensor and type(value.handle) is TensorHandle:
                parts.append(
                    (value.dtype.name, value.type is value.dtype or value.handle.data.shape)
                )
                values.append(value.handle)
            else:
                parts.append(_constant(value))
    except _Unrepeatable:
        return builtin(*args, **kwargs, _semantic=SEMANTIC)
    key = tuple(parts)
    if script := _scripts.get(key):
        return script.run(values)
    if key in _scripts:
        return builtin(*args, **kwargs, _semantic=SEMANTIC)
    if len(_scripts) > _MOST_SCRIPTS:
        _scripts.clear()
    result, _scripts[key] = _record(builtin, args, kwargs)
    return result


def _record(builtin: Any, args: Any, kwargs: Any) -> tuple[Any, _Script | None]:
    recorder = _Recorder()
    args = [recorder.own(value) for value in args]
    kwargs = {name: recorder.own(value) for name, value in kwargs.items()}
    result, script = builtin(*args, **kwargs, _semantic=TritonSemantic(recorder)), recorder.script
    if type(result) is tl.tensor:
        script.fields, script.result = dict(vars(result)), recorder.source_of(result.handle)
    is_repeatable = recorder.is_complete and (result is None or script.fields)
    return result, script if is_repeatable else None

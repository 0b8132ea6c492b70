"""Running a function under an interpreter."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..dtypes import is_float
from .array import Traced, traced
from .interpreter import Interpreter, Term, Untraceable
from .redirection import find_imported_names, redirected


def trace(
    interpreter: Interpreter, function: Callable[..., Iterable[Any]], inputs: Sequence[Term]
) -> list[Term]:
    """The terms of `function`'s outputs. The inputs are never changed, even if it assigns to them.

    Raises `Untraceable`, with the reason, if anything goes wrong on the way.
    """
    while True:
        try:
            with redirected(interpreter), np.errstate(all="ignore"):
                outputs = list(function(*[Traced(interpreter, term) for term in inputs]))
                terms = [traced(interpreter, output).term for output in outputs]
            if interpreter.released_integers:
                _check_floats_were_seen(interpreter, inputs, outputs)
            if interpreter.gave_up is None:
                return terms
            raise Untraceable(interpreter.gave_up)
        except (Untraceable, Exception) as error:
            if isinstance(error, Untraceable) and interpreter.gave_up is None:
                raise  # an outer trace gave up
            frames = traceback.walk_tb(error.__traceback__)
            if not find_imported_names(frame.f_globals for frame, _ in frames):
                reason = interpreter.gave_up or f"tracing raised {type(error).__name__}: {error}"
                raise Untraceable(reason) from error
            interpreter.gave_up = None


def _check_floats_were_seen(interpreter: Interpreter, inputs: Sequence[Term], outputs: Any) -> None:
    """What is looked up by plain integers is a constant, unless it makes up a whole result."""
    has_floats = any(is_float(term[0].dtype) for term in inputs)
    for output in outputs:
        is_seen = has_floats and type(output) is Traced
        if not is_seen and is_float(traced(interpreter, output).dtype):
            interpreter.give_up("floats are computed from integers that left the trace")

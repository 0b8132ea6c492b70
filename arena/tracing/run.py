"""Running a function under an interpreter."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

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
                outputs = function(*[Traced(interpreter, term) for term in inputs])
                terms = [traced(interpreter, output).term for output in outputs]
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

"""Large arrays that a jump, as in a quantisation, has left exact but for a few elements."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..tracing import Term
from . import steps
from .blocks import is_large
from .notes import Note, wide
from .units import Units

_FEW = 1 / 32


class Sparse(Note):
    """`few` is the note of the elements at `positions`. The whole arrays are made on demand."""

    __slots__ = ("few", "positions", "value")

    def __init__(self, value: np.ndarray, positions: tuple[np.ndarray, ...], few: Note) -> None:
        super().__init__(None)
        del self.radius, self.ends
        self.value, self.positions, self.few = value, positions, few

    def __getattr__(self, name: str) -> Any:
        if name not in ("radius", "ends"):
            raise AttributeError(name)
        radius, low, high = np.zeros(self.value.shape), *(self.value.copy() for _ in range(2))
        for whole, part in zip((radius, low, high), (self.few.radius, *self.few.ends), strict=True):
            whole[self.positions] = part
        self.radius, self.ends = radius, (low, high)
        return getattr(self, name)


def of_jump(result: Any, note: Note | None) -> Note | None:
    """`note`, or a sparse one that says the same."""
    if note is None or not is_large(result):
        return note
    doubtful = np.flatnonzero(note.radius > 0)
    if doubtful.size > _FEW * result.size:
        return note
    at = np.unravel_index(doubtful, result.shape)
    return Sparse(wide(result), at, Note(note.radius[at], (note.ends[0][at], note.ends[1][at])))


def stays_sparse(function: Any, units: Units, result: Any, terms: Sequence[Term]) -> bool:
    """Whether this step is exact wherever its one sparse operand is."""
    notes = [note for _, note in terms if note is not None]
    if len(notes) != 1 or type(notes[0]) is not Sparse or notes[0].value.shape != result.shape:
        return False
    if result.dtype != np.float64:
        return False
    return function in steps.PICKING or (function in steps.ARITHMETIC and units.holds(result))


def of_step(step: Callable[[list[Term]], Term], result: Any, terms: Sequence[Term]) -> Note | None:
    """Takes a step that `stays_sparse` on the doubtful elements alone."""
    [at] = [note.positions for _, note in terms if note is not None]

    def picked(value: Any, note: Any) -> Term:
        if np.ndim(value):
            value = np.broadcast_to(value, result.shape)[at]
        return value, note and note.few

    few = step([picked(*term) for term in terms])[1]
    return few and Sparse(result, at, few)

"""Indices of sorted or extreme elements, where near ties have several right answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..tracing import Term
from .notes import Note, any_of, interval, spread_to, wide


@dataclass(eq=False)
class Ordering:
    """An element can fill a slot if its range meets the range of that rank's value."""

    low: np.ndarray  # by row and element
    high: np.ndarray
    rows: np.ndarray  # by slot, as the rest
    chosen: np.ndarray
    slot_low: np.ndarray
    slot_high: np.ndarray
    rivals: np.ndarray  # how many other elements meet the slot's range, at most

    def accepts(self, slots: Any, indices: Any) -> np.ndarray:
        inside = (indices >= 0) & (indices < self.low.shape[1])
        element = self.rows[slots], np.where(inside, indices, 0).astype(np.intp)
        low, high = self.low[element], self.high[element]
        meets = (low <= self.slot_high[slots]) & (high >= self.slot_low[slots])
        exact_tie = (low == high) & (self.slot_low[slots] == self.slot_high[slots])
        return (indices == self.chosen[slots]) | (inside & meets & ~exact_tie)


def of_order(result: Any, term: Term, radius: Any, axis: int) -> Note | None:
    if radius is None or not result.size:
        return None
    value = wide(term[0])
    low, high = interval(value, radius, term[1])
    low, high = np.where(radius == np.inf, -np.inf, low), np.where(radius == np.inf, np.inf, high)

    def by_row(array: Any, shape: tuple[int, ...] = value.shape) -> np.ndarray:
        return np.moveaxis(spread_to(array, shape), axis, -1).reshape(-1, shape[axis])

    low, high, chosen = by_row(low), by_row(high), by_row(result, result.shape)
    rows, length = np.arange(len(low))[:, None], low.shape[1]
    if chosen.shape[1] == length:
        ranks = np.argsort(by_row(value), kind="stable").argsort()[rows, chosen]
        lows, highs = np.sort(low), np.sort(high)
        slot_low, slot_high = lows[rows, ranks], highs[rows, ranks]
        near = np.pad(lows[:, 1:] <= highs[:, :-1], [(0, 0), (1, 1)])
        rivals = (near[:, 1:] | near[:, :-1])[rows, ranks] * 1
        rivals[lows[:, -1] <= highs[:, 0]] = length - 1
    else:
        values = by_row(value)
        # Among equal values, argmax and argmin cannot be told apart, so both are allowed for.
        is_largest = values[rows, chosen] >= values.max(1, keepdims=True)
        is_least = values[rows, chosen] <= values.min(1, keepdims=True)
        slot_low = np.where(is_least, low.min(1, keepdims=True), low.max(1, keepdims=True))
        slot_high = np.where(is_largest, high.max(1, keepdims=True), high.min(1, keepdims=True))
        rivals = ((low <= slot_high) & (high >= slot_low)).sum(1, keepdims=True) - 1
    # A NaN outranks everything, and an element that may be anything may be NaN.
    lost = by_row(radius == np.inf).any(1, keepdims=True)
    rivals = np.where(lost, length - 1, np.where(slot_low < slot_high, rivals, 0))
    slot_low, slot_high = np.where(lost, -np.inf, slot_low), np.where(lost, np.inf, slot_high)
    if not any_of(rivals):
        return None

    def as_result(array: np.ndarray) -> np.ndarray:
        return np.moveaxis(array.reshape(np.moveaxis(result, axis, -1).shape), -1, axis)

    note = Note(as_result(np.where(rivals > 0, np.inf, 0.0)))
    note.slots = as_result(np.arange(chosen.size))
    by_slot = (spread_to(rows, chosen.shape), chosen, slot_low, slot_high, rivals)
    note.ordering = Ordering(low, high, *(array.ravel() for array in by_slot))
    return note


@dataclass
class RankedChoices:
    """The right answers of an output that holds such indices."""

    reference: np.ndarray
    radius: np.ndarray
    ordering: Ordering
    slots: np.ndarray

    def accepts(self, actual: np.ndarray) -> np.ndarray:
        ranked = self.slots >= 0
        right = np.where(ranked, self.ordering.accepts(self.slots, actual), self.radius > 0)
        right |= actual == self.reference
        # No element fills two slots of one row.
        candidates, length = ranked & right, self.ordering.low.shape[1]
        element = self.ordering.rows[self.slots] * length + actual.astype(np.intp)
        filled = np.unique(np.stack([element[candidates], self.slots[candidates]]), axis=1)[0]
        repeated = np.isin(element, filled[1:][filled[1:] == filled[:-1]])
        return np.asarray(right & ~(candidates & repeated & (actual != self.reference)))

    def accepts_any(self) -> np.ndarray:
        everything = self.ordering.rivals[self.slots] >= self.ordering.low.shape[1] - 1
        return (self.radius > 0) & ((self.slots < 0) | everything)

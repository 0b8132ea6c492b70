"""Reading and writing at indices that rounding could have changed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..tracing import Term
from . import steps
from .notes import Note, any_of, moved, plus, spread_to
from .units import Units

_MOST_CANDIDATES = 8
_MOST_COMPARISONS = 2**22


def of_gathered(
    units: Units, result: Any, pick: Callable[..., Any], source: Term, indices: Sequence[Term]
) -> Note | None:
    def option(choice: Sequence[Any]) -> Term:
        return pick(source[0], *choice), moved(lambda array: pick(array, *choice), [source])

    choices, unlisted = _choices(indices)
    options = [option(choice) for choice in choices]
    radii = [units.radius(option) for option in options]
    either = steps.of_either(result, np.True_, options, radii, options[0][1])
    if not any(map(any_of, unlisted)):
        return either
    # Where an index has too many candidates to list, any other index picks another position.
    positions = np.arange(source[0].size).reshape(source[0].shape)
    likeliest = [index[0] for index in indices]
    others = [np.where(u, (i == 0) * 1, i) for i, u in zip(likeliest, unlisted, strict=True)]
    lost = pick(positions, *others) != pick(positions, *likeliest)
    return Note(np.where(lost, np.inf, either.radius if either else 0.0))


def of_written(
    units: Units, target: Term, locate: Callable[..., Any], indices: Sequence[Term]
) -> Note:
    """Whatever may or may not have been written is unjudged."""
    choices, unlisted = _choices(indices)
    lost = np.full(target[0].size, any(map(any_of, unlisted)))
    written = np.asarray(locate(*next(choices)))
    for choice in choices:
        other = np.asarray(locate(*choice))
        lost[other[other != written]] = lost[written[other != written]] = True
    radius = plus(units.firm_radius(target), 0.0)
    return Note(np.where(lost.reshape(target[0].shape), np.inf, radius))


def _choices(indices: Sequence[Term]) -> tuple[Iterator[tuple[Any, ...]], list[Any]]:
    """Each combination of candidates, the likeliest first; and where they are not all listed."""
    found = [_candidates(index) for index in indices]
    lists = [[index[0], *others] for index, (others, _) in zip(indices, found, strict=True)]
    return product(*lists), [unlisted for _, unlisted in found]


def _candidates(term: Term) -> tuple[list[Any], Any]:
    value, note = np.asarray(term[0]), term[1]
    doubt = spread_to(0.0 if note is None else note.radius, value.shape) > 0
    if note is not None and note.ordering is not None:
        return _ranked_candidates(value, note, doubt)
    if note is None or note.ends is None:
        return [], doubt
    listed = doubt & (note.ends[1] - note.ends[0] <= 1) & (note.radius < np.inf)
    return [np.where(listed, end, value).astype(value.dtype) for end in note.ends], doubt & ~listed


def _ranked_candidates(value: np.ndarray, note: Note, doubt: Any) -> tuple[list[Any], Any]:
    slots, length = spread_to(note.slots, value.shape)[doubt], note.ordering.low.shape[1]
    if slots.min(initial=0) < 0 or slots.size * length > _MOST_COMPARISONS:
        return [], doubt
    right = note.ordering.accepts(slots[:, None], np.arange(length))
    counts, first = right.sum(1), np.argsort(~right, kind="stable")
    candidates = []
    for i in range(min(counts.max(initial=0), _MOST_CANDIDATES)):
        candidates.append(value.copy())
        candidates[-1][doubt] = np.where(i < counts, first[:, i], value[doubt])
    unlisted = np.array(doubt)
    unlisted[doubt] = counts > _MOST_CANDIDATES
    return candidates, unlisted

"""Working through large arrays in blocks: a rule's many passes cost little inside the cache."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product, repeat, starmap
from typing import Any

import numpy as np

from .notes import Note

BLOCK = 2**15  # elements
# BLAS shares a longer dot product among threads, and on a busy machine waits long for them.
LONGEST_DOT = 2**13


@cache
def keep_freed_memory() -> None:
    """Has glibc reuse the memory of freed arrays, since fresh pages cost more than arithmetic.

    It keeps up to twice the largest allocation that it has freed, if that was at most 32 MiB.
    """
    np.empty(2**25 - 2**16, np.uint8)


def is_large(array: Any) -> bool:
    return array.size > BLOCK


def sum_of_squares(array: np.ndarray) -> Any:
    flat = array.ravel("K")
    if flat.size <= LONGEST_DOT:
        return flat.dot(flat)
    rest = flat[: flat.size % LONGEST_DOT]
    rows = flat[rest.size :].reshape(-1, LONGEST_DOT)
    return sum(np.vecdot(rows, rows).tolist(), rest.dot(rest))


def blocks_of(array: np.ndarray) -> Iterator[tuple[slice, ...]]:
    """The index of each block. Its elements are neighbours in memory."""
    return product(*_cuts(array))


def in_blocks(rule: Callable[..., Any], result: Any, *parts: Any) -> Any:
    """`rule(result, *parts)`, for an elementwise rule that gives one or more arrays of floats.

    Arrays among the parts broadcast to `result`, and may lie in lists, tuples and notes.
    """
    if not is_large(result):
        return rule(result, *parts)
    outputs: list[np.ndarray] = []
    with _pieces(result, parts) as pieces:
        for index, arguments in pieces:
            found = rule(*arguments)
            blocks = found if type(found) is tuple else (found,)
            outputs = outputs or [np.empty_like(result, np.float64) for _ in blocks]
            for output, block in zip(outputs, blocks, strict=True):
                output[index] = block
    return tuple(outputs) if type(found) is tuple else outputs[0]


def noted_in_blocks(rule: Callable[..., Note | None], result: Any, *parts: Any) -> Note | None:
    """The same for a rule that gives a note with a radius and perhaps ends, or None if exact."""
    if not is_large(result):
        return rule(result, *parts)
    note = None
    with _pieces(result, parts) as pieces:
        for index, arguments in pieces:
            if (found := rule(*arguments)) is None:
                continue
            if note is None:
                ends = found.ends and (result.astype(np.float64), result.astype(np.float64))
                note = Note(np.zeros(result.shape), ends)
            note.radius[index] = found.radius
            if note.ends:
                note.ends[0][index], note.ends[1][index] = found.ends
    return note


@contextmanager
def _pieces(result: np.ndarray, parts: tuple) -> Iterator[Iterable[tuple[Any, Any]]]:
    cuts = _cuts(result)
    # NumPy copies a broadcast operand whose rows are shorter than its buffer.
    usual = np.setbufsize(1024)
    try:
        yield zip(product(*cuts), _cut((result, *parts), cuts), strict=True)
    finally:
        np.setbufsize(usual)


def _cuts(array: np.ndarray) -> list[list[slice]]:
    cuts, room = {}, BLOCK
    for axis in sorted(range(array.ndim), key=lambda axis: abs(array.strides[axis])):
        length = array.shape[axis]
        cuts[axis] = [slice(start, start + room) for start in range(0, length, room)]
        room = max(1, room // length)
    return [cuts[axis] for axis in range(array.ndim)]


def _cut(part: Any, cuts: list[list[slice]]) -> Iterable[Any]:
    """What each block sees of `part`."""
    if type(part) is tuple or type(part) is list:
        return zip(*[_cut(inner, cuts) for inner in part], strict=False)
    if isinstance(part, Note):
        fields = part.radius, part.ends, part.sums, part.whole, part.addend
        return starmap(Note, _cut(fields, cuts))
    if type(part) is not np.ndarray or not part.ndim:
        return repeat(part)
    part = part[(None,) * (len(cuts) - part.ndim)]
    own = [c if n > 1 else [slice(None)] * len(c) for c, n in zip(cuts, part.shape, strict=True)]
    return map(part.__getitem__, product(*own))

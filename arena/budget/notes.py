"""What a trace knows about the error of each element, and how that moves with the data.

Errors are carried as radii: twice the bound, which is the half-width of what is accepted. A note of
None means exact. An infinite radius means that the kernel may hold anything, NaN included.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..tracing import Term

MANY = 2**13  # from so many elements on, a pass over them costs more than a test that may spare it


class Note:
    __slots__ = (
        "addend",
        "alike",
        "ends",
        "ieee_steps",
        "is_difference",
        "is_product",
        "is_rescaled",
        "offset",
        "ordering",
        "overflowed",
        "radius",
        "settled",
        "slots",
        "stored",
        "sums",
        "whole",
    )

    def __init__(
        self,
        radius: Any,
        ends: Any = None,
        sums: Any = None,
        whole: bool = False,
        addend: Any = None,
    ) -> None:
        self.radius = radius  # broadcasts to the value's shape; None for zero
        self.ends = ends  # the lowest and highest right value, after a step that went either way
        # The number of terms, and the sums of their sizes and squares. A sum's own rounding is not
        # yet in `radius`, because more terms may join it.
        self.sums = sums
        self.alike: Any = None  # the share of those terms that round alike, where it was measured
        self.settled: Any = None  # the radius that arithmetic starts from, if it is not `radius`
        self.addend = addend  # of a sum of two, which gets `sums` only if it goes on
        # A sum of integers is exact. Its radius counts only in arithmetic that follows, because a
        # kernel may scale the terms before it adds them.
        self.whole = whole
        # Inputs that were only moved are exact. Their radius, for a flush to zero or a narrower
        # format, counts once something is computed from them.
        self.stored = False
        # IEEE arithmetic on exact operands is exact wherever the format holds the result. This
        # counts such steps, all exact before the last. The radius counts in later arithmetic.
        self.ieee_steps = 0
        self.is_difference = False  # so rounding could change its sign
        self.is_product = False  # of two tensors
        self.is_rescaled = False  # a product of a computed value, such as a recurrence's state
        self.offset: Any = None  # the size of a shared term in it, which a kernel may scale apart
        self.overflowed: Any = None  # the radius if this is an output, whose overflow is certain
        self.ordering: Any = None  # where indices come from,
        self.slots: Any = None  # and their flat positions there, or -1


class FirstStep(Note):
    """Of arithmetic on exact operands, far from overflow. Its radius is made on demand."""

    __slots__ = ("find_radius",)

    def __init__(self, find_radius: Callable[..., Any]) -> None:
        super().__init__(None)
        del self.radius
        self.find_radius = find_radius

    def __getattr__(self, name: str) -> Any:
        if name != "radius":
            raise AttributeError(name)
        self.radius = self.find_radius(firm=False)
        return self.radius


def noting(radius: Any) -> Note | None:
    return None if radius is None else Note(radius)


def wide(value: Any) -> Any:
    if type(value) is np.float64:
        return value
    if type(value) is np.ndarray:
        return value if value.dtype == np.float64 else value.astype(np.float64)
    return np.float64(value)


def spread_to(field: Any, shape: tuple[int, ...]) -> Any:
    return field if getattr(field, "shape", None) == shape else np.broadcast_to(field, shape)


def any_of(mask: Any) -> bool:
    if type(mask) is not np.ndarray:
        return bool(mask)
    if mask.size < MANY or mask.dtype.kind == "b":
        return bool(np.count_nonzero(mask))
    return any_of(mask.flat[:64]) or any_of(mask != 0)  # counting floats is slow


def plus(first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else first + second


def are_integers(value: Any) -> bool:
    if type(value) is not np.ndarray:
        return float(value).is_integer()
    if value.dtype.kind in "biu" or not value.size:
        return True
    return float(value.flat[0]).is_integer() and not any_of(np.rint(value) != value)


def interval(value: Any, radius: Any, note: Note | None) -> tuple[Any, Any]:
    """The lowest and highest values that a right kernel may hold."""
    if radius is None:
        return value, value
    if note is not None and note.ends is not None:
        return note.ends
    return value - radius, value + radius


def spanning(value: Any, low: Any, high: Any, lost: Any = None) -> Note | None:
    """The note for values that lie from `low` to `high`, and may be anything where `lost`."""
    radius = np.fmax(np.fmax(high - value, value - low), 0.0)
    if lost is not None and (any_of(lost) or np.shape(lost) != radius.shape):
        radius = np.where(lost, np.inf, radius)
    return Note(radius, (wide(low), wide(high))) if any_of(radius) else None


def lost_among(radii: Sequence[Any]) -> Any:
    """Where any operand may be anything, or None if that is nowhere."""
    lost = None
    for radius in radii:
        if radius is not None and any_of(here := radius == np.inf):
            lost = here if lost is None else lost | here
    return lost


def count_of(term: Term) -> Any:
    """How many terms were added up for this one."""
    note = term[1]
    if note is not None and note.sums is not None:
        return note.sums[0]
    return 1.0 if note is None or note.addend is None else 2.0


def sums_of(term: Term) -> tuple[Any, Any, Any]:
    value, note = wide(term[0]), term[1]
    if note is not None and note.sums is not None:
        return note.sums
    if note is not None and note.addend is not None:
        second = wide(note.addend)
        first = value - second
        return 2.0, abs(first) + abs(second), first * first + second * second
    return 1.0, abs(value), value * value


def is_whole(term: Term) -> bool:
    """Whether this is an exact integer, or a sum of such."""
    value, note = term
    if note is None or note.sums is not None:
        return are_integers(value) if note is None else note.whole
    parts = (value,) if note.addend is None else (value, note.addend)
    return note.ieee_steps > 0 and all(map(are_integers, parts))


def fields_of(term: Term, like: Note) -> list[Any]:
    """The arrays of a term's note, for those that `like` has."""
    value, note = term
    radius = None if note is None else note.radius
    fields = [0.0 if radius is None else radius]
    if like.ends is not None:
        fields += interval(wide(value), radius, note)
    if like.sums is not None:
        fields += sums_of(term)
    if like.ordering is not None:
        fields.append(note.slots if note is not None and note.ordering is like.ordering else -1)
    return fields


def with_fields(like: Note, fields: list[Any]) -> Note:
    note = Note(fields[0], whole=like.whole)
    note.stored, note.ieee_steps = like.stored, like.ieee_steps
    if like.ends is not None:
        note.ends = fields[1], fields[2]
    if like.sums is not None:
        note.sums = fields[1], fields[2], fields[3]
    if like.ordering is not None:
        note.ordering, note.slots = like.ordering, fields[-1]
    return note


def ieee_steps_of(terms: Sequence[Term]) -> int:
    """The most that any of these terms has taken, or 0 if one is inexact for another reason."""
    steps = [term[1].ieee_steps for term in terms if term[1] is not None]
    return max(steps) if steps and all(steps) else 0


def common_form(terms: Sequence[Term], keeps_addends: bool = False) -> Note | None:
    """A note with the parts that any of these terms needs, or None if all are exact."""
    notes = [term[1] for term in terms if term[1] is not None]
    if not notes:
        return None
    form = Note(0.0)
    form.stored = all(note.stored for note in notes)
    form.ieee_steps = ieee_steps_of(terms)
    for note in notes:
        form.ends = form.ends or note.ends
        if note.sums is not None or (keeps_addends and note.addend is not None):
            form.sums = ()
        form.ordering = form.ordering or note.ordering
    if form.sums is not None:
        form.ends, form.ieee_steps, form.whole = None, 0, all(map(is_whole, terms))
    return form


def moved(rearrange: Callable[..., Any], terms: Sequence[Term]) -> Note | None:
    form = terms[0][1] if len(terms) == 1 else common_form(terms)
    if form is None:
        return None
    columns = [
        [spread_to(field, term[0].shape) for field in fields_of(term, form)] for term in terms
    ]
    return with_fields(form, [rearrange(*fields) for fields in zip(*columns, strict=True)])


def assigned(target: Term, key: Any, source: Term, in_place: bool) -> Note | None:
    old = target[1]
    if in_place and old is not None and old.sums is not None:
        # A loop that accumulates must not look at the whole target on each step.
        form = Note(0.0, sums=old.sums, whole=old.whole and is_whole(source))
    elif (found := common_form((target, source), keeps_addends=True)) is None:
        return None
    else:
        form = found
        in_place = in_place and old is not None and _has_form(old, form)
    fields = fields_of(target, form)
    if not in_place:
        fields = [np.array(spread_to(field, target[0].shape)) for field in fields]
    for field, values in zip(fields, fields_of(source, form), strict=True):
        field[key] = values
    return with_fields(form, fields)


def _has_form(note: Note, form: Note) -> bool:
    same_ends = (note.ends is None) == (form.ends is None)
    return same_ends and form.sums is None and note.ordering is form.ordering

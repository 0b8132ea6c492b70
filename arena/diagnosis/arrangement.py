"""Patterns in the output itself: where it is wrong, and how it relates to the right one."""

import numpy as np

from ..dtypes import DTYPES, FORMATS, format_of, is_float, narrow, widen
from .evidence import Diagnosis, Evidence, Result

_DISTINCT = 4  # right values, below which any pattern could be chance
_MANY = 16  # wrong elements, which no rounding puts into one box by chance


def _matches(result: Result, candidate: np.ndarray) -> bool:
    """Whether `candidate` is the right result, up to some roundings."""
    slack = max(2 * format_of(result.dtype).roundoff, 1e-5) if is_float(result.dtype) else 0
    scale = np.abs(result.rounded[np.isfinite(result.rounded)]).max(initial=0)
    if candidate.shape != result.rounded.shape:
        return False
    return bool(
        np.allclose(candidate, result.rounded, slack, 1e-6 * scale * (slack > 0), equal_nan=True)
    )


def _is_varied(result: Result) -> bool:
    return result.dtype.kind != "b" and len(np.unique(result.rounded.ravel()[:4096])) >= _DISTINCT


def _is_gross(result: Result) -> bool:
    return not _matches(result, result.actual)


def constant_result(evidence: Evidence) -> Diagnosis | None:
    roomy = evidence.roomy
    values = np.unique(roomy.actual.ravel()[:4096])
    if _is_varied(roomy) and len(values) == 1 and len(np.unique(roomy.actual)) == 1:
        return Diagnosis("constant", f"Every element of {roomy.name} is {values[0]:.6g}.")
    return None


def moved_elements(evidence: Evidence) -> Diagnosis | None:
    result = evidence.roomy
    if not _is_varied(result) or not _is_gross(result) or result.actual.size > 2**20:
        return None
    actual, name = result.actual, result.name
    if actual.ndim >= 2:
        *lead, rows, columns = actual.shape
        read_across = actual.reshape(*lead, columns, rows).swapaxes(-1, -2)
        written_across = actual.swapaxes(-1, -2).reshape(actual.shape)
        if _matches(result, read_across) or _matches(result, written_across):
            return Diagnosis("transposed", f"The values of {name} are right, but transposed.")
    for axis in range(actual.ndim):
        if _matches(result, np.flip(actual, axis)):
            return Diagnosis(
                "reversed", f"The values of {name} are right, but reversed along axis {axis}."
            )
    if shift := _shift(result):
        return Diagnosis("shifted", f"The values of {name} are right, but shifted by {shift}.")
    order = np.argsort(np.argsort(result.rounded, axis=None))
    if (
        _matches(result, np.sort(actual, axis=None)[order].reshape(actual.shape))
        and result.wrong.sum() >= 2
    ):
        return Diagnosis(
            "permuted", f"The values of {name} are right, but permuted: in other places."
        )
    return None


def _shift(result: Result) -> str | None:
    for axis in (*range(result.actual.ndim), None):
        length = result.actual.size if axis is None else result.actual.shape[axis]
        for step in (1, -1, 2, -2, 3, -3, 4, -4):
            if 2 * abs(step) >= length:
                continue
            back = np.roll(result.actual, -step, axis)
            # What is shifted in at the edge may be anything.
            edge = slice(-step, None) if step > 0 else slice(None, -step)
            views = [
                a.reshape(-1) if axis is None else np.moveaxis(a, axis, 0)
                for a in (back, result.rounded)
            ]
            views[0][edge] = views[1][edge]
            if result.wrong.mean() > 0.5 and _matches(result, back):
                return f"{step} element{'s' * (abs(step) > 1)}" + (
                    "" if axis is None else f" along axis {axis}"
                )
    return None


def factor_or_offset(evidence: Evidence) -> Diagnosis | None:
    result = evidence.roomy
    if not _is_varied(result) or not np.isfinite(result.error).all() or result.wrong.mean() < 0.3:
        return None
    right, error = result.reference.ravel() * 1.0, result.error.ravel()
    actual, unit = result.actual.ravel() * 1.0, np.ones_like(right)
    # A fit proves nothing unless the output also follows the right one from element to element.
    deviations = np.abs(actual - np.median(actual))
    if not deviations.any() or not error.any():
        return None
    spread = np.median(deviations[deviations > 0])
    allowed = min(0.01 * np.abs(error).max(), 0.05 * spread)
    if is_float(result.dtype):
        form = format_of(result.dtype)
        allowed = allowed + 2 * form.roundoff * np.abs(actual) + form.smallest_subnormal
    fits = []
    for cause, basis, neutral in (("factor", right, 1), ("offset", unit, 0)):
        weighted = basis * (np.min(allowed) / allowed) ** 2  # small outputs hold more of an offset
        amount = error @ weighted / (basis @ weighted)
        left = np.abs(error - amount * basis)
        share = np.linalg.norm(left) / np.linalg.norm(error)
        if (left <= allowed).all() and share < 0.3 and np.median(left) < 0.25 * spread:
            doubt = abs(amount) * max(4 * share / error.size**0.5, 1e-6)
            fits.append((share, cause, _shortest(neutral + amount, doubt)))
    if not fits:
        return None
    _, cause, number = min(fits)
    return Diagnosis(
        cause, f"Every value of {result.name} is off by a constant {cause} of {number}."
    )


def _shortest(value: float, doubt: float) -> str:
    """`value` with no more digits than are known."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return f"{next(c for c in candidates if abs(c - value) <= min(doubt, abs(value) / 100)):.15g}"


def rounded_to_narrower(evidence: Evidence) -> Diagnosis | None:
    """The output is the right one, rounded or cut to a narrower format."""
    result = evidence.roomy
    if not result.is_finite or result.wrong.sum() < _MANY or not _is_varied(result):
        return None
    for name in ("bfloat16", "float16"):
        if FORMATS[name].digits >= format_of(result.dtype).digits:
            continue
        if not np.array_equal(widen(narrow(result.actual, DTYPES[name])), result.actual):
            continue
        step = 2 * FORMATS[name].roundoff * np.abs(result.reference)
        if (np.abs(result.error) <= step + FORMATS[name].smallest_subnormal).all():
            return Diagnosis(
                "narrow intermediate",
                f"The errors are the size of {name} rounding, and every value of {result.name} "
                f"fits that format: it has passed through {name}.",
            )
    return None


def region(evidence: Evidence) -> Diagnosis | None:
    result = evidence.roomy
    # Rounding errors past the budget fall anywhere, and in few elements.
    if evidence.mattered.sizes and max(bad for bad, _ in evidence.mattered.sizes.values()) > 8:
        return None
    is_coarse = is_float(result.dtype) and result.dtype.itemsize < 4
    if not (result.is_gross if is_coarse else _is_gross(result)) or not (
        found := where_wrong(result.wrong)
    ):
        return None
    return _only_in(result, found)


def _only_in(result: Result, found: tuple[str, str]) -> Diagnosis:
    zeros = ", which hold zeros" if not result.actual[result.wrong].any() else ""
    return Diagnosis(found[0], f"{result.name} is wrong only in {found[1]}{zeros}.")


def crowded_region(evidence: Evidence) -> Diagnosis | None:
    """Errors of any size, too many of them in one box for chance."""
    result = evidence.roomy
    found = where_wrong(result.wrong, density=0.25) if result.wrong.sum() >= _MANY else None
    return _only_in(result, found) if found else None


def fixed_region(evidence: Evidence) -> Diagnosis | None:
    """The same, if the errors stay there when the values move: sorted data also crowds them."""
    if not (found := crowded_region(evidence)):
        return None
    rng = np.random.default_rng(0)
    shuffled = evidence.mapped(evidence.roomy, lambda x: rng.permuted(x))
    again = where_wrong(shuffled.wrong, density=0.25) if shuffled else None
    return found if again and again[1] in found.sentence else None


def where_wrong(wrong: np.ndarray, density: float = 0.6) -> tuple[str, str] | None:
    """A cause and words for a box that holds all wrong elements, and is mostly wrong."""
    if not wrong.ndim or not wrong.any():
        return None
    axes = range(wrong.ndim)
    hits = [np.flatnonzero(wrong.any(axis=tuple(set(axes) - {axis}))) for axis in axes]
    box = [slice(int(hit[0]), int(hit[-1]) + 1) for hit in hits]
    narrowed = [a for a in axes if box[a].stop - box[a].start < wrong.shape[a]]
    inside = wrong[tuple(box)]
    if not narrowed or inside.mean() < density or inside.size > 0.5 * wrong.size:
        return None
    parts = [_stretch(axis, box[axis], wrong.shape) for axis in narrowed]
    is_tail = all(box[axis].stop == wrong.shape[axis] for axis in narrowed)
    if inside.size < 3 and not is_tail:
        return None
    words = " and ".join(parts)
    return (
        ("tail", words)
        if is_tail
        else ("region", f"one tile, {words}" if len(parts) > 1 else words)
    )


def _stretch(axis: int, part: slice, shape: tuple[int, ...]) -> str:
    length, count = shape[axis], part.stop - part.start
    names = {0: "batch"} | (
        {len(shape) - 2: "row", len(shape) - 1: "column"} if shape[1:] else {0: "element"}
    )
    one = names.get(axis, f"axis-{axis} slice")
    many = f"{one}es" if one == "batch" else f"{one}s"
    if part.stop < length:
        return f"{one} {part.start}" if count == 1 else f"{many} {part.start} to {part.stop - 1}"
    tiles = [tile for tile in (4, 8, 16, 32, 64, 128) if tile < length and length % tile == count]
    remainder = f" (the tail: {length} mod {' or '.join(map(str, tiles))})" if tiles else ""
    return f"the last {one if count == 1 else f'{count} {many}'}{remainder}"

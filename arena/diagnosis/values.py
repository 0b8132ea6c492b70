"""Faults that need special values: confirmed by running with them and without them."""

import numpy as np

from .evidence import Diagnosis, Evidence, fails, passes


def swallowed_nan(evidence: Evidence) -> Diagnosis | None:
    small = evidence.small
    holders = [name for name, x in small.floats.items() if np.isnan(x).any()]
    if not holders or not passes(evidence.mapped(small, lambda x: np.where(np.isnan(x), 1, x))):
        return None
    if np.isnan(small.reference[small.wrong]).all():
        return Diagnosis(
            "NaN swallowed",
            f"A NaN in {holders[0]} is swallowed: the output has "
            f"{small.actual[small.wrong][0]:.6g} where it should be NaN.",
        )
    if np.isnan(small.actual[small.wrong]).all():
        return Diagnosis(
            "NaN spread", f"A NaN in {holders[0]} spreads to outputs that do not depend on it."
        )
    return Diagnosis("NaN", f"Wrong when {holders[0]} holds a NaN, right without it.")


def infinite_input(evidence: Evidence) -> Diagnosis | None:
    small = evidence.small
    holders = {name: x[np.isinf(x)] for name, x in small.floats.items() if np.isinf(x).any()}
    if not holders or not passes(
        evidence.mapped(small, lambda x: np.where(np.isinf(x), np.sign(x), x))
    ):
        return None
    name, infinities = next(iter(holders.items()))
    sentence = f"Wrong when {name} holds {infinities[0]}, right with a finite value in its place"
    if np.isnan(small.actual[small.wrong]).all():
        sentence += ": the kernel makes a NaN of it, as in inf - inf or 0 * inf"
    return Diagnosis("infinity", f"{sentence}.")


def tied_positions(evidence: Evidence) -> Diagnosis | None:
    small = evidence.small
    tied = [name for name, x in small.floats.items() if len(np.unique(x)) < x.size]
    if small.dtype.kind not in "iu" or len(small.floats) != 1 or not tied:
        return None
    x = small.floats[tied[0]]
    if small.actual.min() < 0 or small.actual.max() >= x.size:
        return None
    # The same order, with the ties broken either way.
    untied = (
        np.argsort(np.lexsort((direction * np.arange(x.size), x.ravel()))).reshape(x.shape)
        for direction in (1.0, -1.0)
    )
    if all(passes(evidence.with_values(small, {tied[0]: ranks * 1.0})) for ranks in untied):
        return Diagnosis(
            "ties",
            f"Wrong only where {tied[0]} has equal values: the kernel breaks ties in another way "
            "than the baseline.",
        )
    return None


def repeated_indices(evidence: Evidence) -> Diagnosis | None:
    for draw in evidence.smallest.trial.source.draws.values():
        if not draw.is_index or draw.tensor is None or draw.values is None:
            continue
        name, count = draw.tensor, draw.values.size
        spec = evidence.smallest.trial.source.inputs[name]
        if len(np.unique(draw.values)) == count or not spec.index_of:
            continue
        room = {spec.index_of: max(count, evidence.sizes.get(spec.index_of, 0))}
        if wider := evidence.probe(sizes=room):
            distinct = np.arange(count).reshape(draw.shape)
            if wider.trial.tensors[name].shape == draw.shape and (
                passes(evidence.with_values(wider, {name: distinct}))
                and fails(evidence.with_values(wider, {name: distinct * 0}))
            ):
                return Diagnosis(
                    "repeated indices",
                    f"Wrong only when {name} repeats an index: updates to one place overwrite "
                    "each other.",
                )
    return None


def wide_integers(evidence: Evidence) -> Diagnosis | None:
    small, trial = evidence.small, evidence.small.trial
    integers = {n: trial.tensors[n] for n in trial.inputs if trial.tensors[n].dtype.kind in "iu"}
    largest = max(
        (abs(int(v)) for x in integers.values() if x.size for v in (x.min(), x.max())), default=0
    )
    meanings = {
        53: "float64",
        32: "32 bits",
        31: "32 bits",
        24: "float32",
        16: "16 bits",
        15: "16 bits",
    }
    for bits, meaning in meanings.items():
        if largest < 2**bits:
            continue
        # The same order and the same low digits, just inside the limit.
        inside = {
            name: np.where(np.abs(x * 1.0) < 2**bits, x, np.sign(x) * (2**bits - 128 + x % 127))
            for name, x in integers.items()
        }
        if passes(evidence.with_values(small, inside)):
            return Diagnosis(
                "narrow integers",
                f"Wrong for integers beyond 2^{bits}, right just below: "
                f"they pass through {meaning}.",
            )
    return None


def halves(evidence: Evidence) -> Diagnosis | None:
    small = evidence.small
    if not any((np.abs(x) % 1 == 0.5).any() for x in small.floats.values()):
        return None
    moved = (
        evidence.mapped(small, lambda x, step=step: np.where(np.abs(x) % 1 == 0.5, x + step, x))  # type: ignore[misc]
        for step in (-0.125, 0.125, -0.25, 0.25)
    )
    if (np.abs(small.error[small.wrong]) == 1).all() and all(map(passes, moved)):
        return Diagnosis(
            "rounding mode",
            "Wrong only at values halfway between two integers: the kernel rounds ties in "
            "another way than the baseline.",
        )
    return None


def limit(evidence: Evidence) -> Diagnosis | None:
    """The result stays put while the right one moves on."""
    small = evidence.small
    further = evidence.mapped(small, lambda x: x * 1.25) if small.is_finite else None
    if further is None or not further.is_finite or not passes(evidence.mapped(small, np.tanh)):
        return None
    stuck, right = small.actual[small.wrong], small.reference[small.wrong]
    if stuck[0] and (stuck == stuck[0]).all() and (further.actual[small.wrong] == stuck[0]).all():
        moves_on = np.abs(further.reference[small.wrong]) > 1.1 * np.abs(right)
        if moves_on.all() and (right / stuck[0] > 1).all():
            return Diagnosis(
                "stuck value",
                f"The result never goes beyond {stuck[0]:.6g}: a clamp, or a finite starting value "
                "where an infinite one is needed.",
            )
    return None


def sign(evidence: Evidence) -> Diagnosis | None:
    roomy = evidence.roomy
    for name, x in roomy.floats.items():
        both = [evidence.with_values(roomy, {name: side * np.abs(x)}) for side in (1, -1)]
        if x.size >= 8 and passes(both[0]) and both[1] and both[1].wrong.mean() > 0.25:
            return Diagnosis(
                "sign", f"Wrong for negative values of {name}, right for positive ones."
            )
    return None

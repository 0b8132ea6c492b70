"""Faults of a case that show without a wrong version: in its tolerance, sweep and inputs."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, combinations, islice
from typing import Any

import numpy as np

from .. import dtypes
from ..domain import LeftOut
from ..engine.expectation import Expectation
from ..errors import UsageError
from ..report.terminal_lines import amount
from .attributes import values_by_field
from .findings import Finding
from .suite import (
    Suite,
    by_slot_name,
    declared_trial,
    evaluate,
    inputs_of,
    is_upstream,
    same,
    visit_trials,
)
from .witnesses import other_data

# A tolerance is far too loose at this many times the derived budget. In a narrow dtype, whose
# budgets are wide, the lower factor is enough once it also allows this share of the result.
_FAR, _WIDE, _SHARE = 1000, 8, 0.05
_REPEATS = ("seed", "repeat", "repetition", "run", "trial")  # each point gets other random data


def findings(suite: Suite) -> Iterator[Finding]:
    yield from _loose_tolerances(suite)
    yield from _idle_parameters(suite)
    yield from _shared_tensors(suite)
    yield from _unread_inputs(suite)


def _loose_tolerances(suite: Suite) -> Iterator[Finding]:
    """For each dtype in which no point at all is sharp."""
    sharp = {sample.subject.dtype for sample in suite.samples if not sample.subject.tolerance}
    loose: dict[str, list[tuple[float, tuple[float, float]]]] = {}
    for subject in suite.subjects():
        if not subject.tolerance:
            sharp.add(subject.dtype)
        elif subject.dtype not in sharp and (expected := declared_trial(subject)):
            if ratio := _looseness(expected):
                loose.setdefault(subject.dtype, []).append((ratio, subject.tolerance))
            else:
                sharp.add(subject.dtype)
    for dtype in [dtype for dtype in loose if dtype not in sharp]:
        ratio, (absolute, relative) = min(loose[dtype])
        terms = {"abs_error": absolute, "rel_error": relative}
        stated = " with ".join(f"{name}={value:g}" for name, value in terms.items() if value)
        times = f"{amount(ratio)} times" if ratio < np.inf else "far"
        yield Finding(
            "loose tolerance",
            f"{stated} is {times} looser than the derived budget in {dtype}, and no point is "
            "sharper.",
            "Leave the tolerance out, to get a derived budget, or add a point without it.",
        )


def _looseness(expected: Expectation) -> float | None:
    """The stated tolerance over the derived one, for the worst output that is far too loose."""
    assert expected.subject.tolerance
    absolute, relative = expected.subject.tolerance
    ratios = []
    for name, rounded in expected.rounded.items():
        if not dtypes.is_float(rounded.dtype):
            continue
        size, bound = np.abs(dtypes.widen(rounded)), expected.budgets[name].bound
        judged = np.isfinite(size + bound)
        scale = np.max(size, where=judged, initial=0)
        # Even for an exact operator, nobody would call one step of the dtype loose.
        step = 2 * dtypes.format_of(rounded.dtype).roundoff * scale
        derived = max(2 * np.max(bound + 0 * size, where=judged, initial=0), step)
        stated = absolute + relative * scale
        if stated > derived * (_WIDE if stated > _SHARE * scale else _FAR):
            ratios.append(float(stated / derived))
    return max(ratios, default=None)


def _idle_parameters(suite: Suite) -> Iterator[Finding]:
    swept: dict[str, list[Any]] = {}
    for case in suite.class_names:
        fields = values_by_field([point for point in suite.points if point.case_name() == case])
        swept |= {name: values for name, values in fields.items() if len(values) > 1}
    for name, values in swept.items():
        shows = partial(_has_effect, name, values)
        subjects = (s for s in suite.subjects() if name in s.case.parameters())
        if not (
            name in _REPEATS
            or any(map(shows, suite.samples))
            or any(visit_trials(subject, shows) for subject in islice(subjects, 200))
        ):
            yield Finding(
                "idle parameter",
                f"The swept parameter {name} has no effect: the data and the baseline's result "
                "are the same for all its values.",
                f"Add a point with shapes or data on which {name} matters, and check that the "
                "baseline reads it. If nothing depends on it, take it out of the sweep.",
            )


def _has_effect(name: str, values: list[Any], expected: Expectation) -> bool:
    trial, subject = expected.trial, expected.subject
    for value in values if name in trial.case.parameters() else ():
        try:
            other = subject.at(trial.case.model_copy(update={name: value}))
            moved = Expectation(other, other.trial(trial.probe))
        except (LeftOut, UsageError):
            return True
        if not (
            same(moved.references, expected.references)
            and same(moved.trial.tensors, trial.tensors)
            and (moved.dtypes, moved.trial.op.type) == (expected.dtypes, trial.op.type)
            and moved.trial.source.layouts == trial.source.layouts
            and moved.trial.source.limits == trial.source.limits
        ):
            return True
    return False


def _shared_tensors(suite: Suite) -> Iterator[Finding]:
    namings = [by_slot_name(sample.trial.op.inputs) for sample in suite.samples]
    for slot, other in combinations(namings[0], 2):
        if all(names.get(slot) == names.get(other) for names in namings):
            yield Finding(
                "input replaced",
                f"A kernel passes with input {other} replaced by {slot}.",
                f"{slot} is equal to {other} at every point: both name one tensor. Give each its "
                "own.",
            )


def _unread_inputs(suite: Suite) -> Iterator[Finding]:
    slots = list(dict.fromkeys(slot for sample in suite.samples for slot in inputs_of(sample)))
    unread = list(slots)
    for expected in chain(suite.samples, other_data(suite)):
        unread = [slot for slot in unread if not _values_matter(slot, expected)]
        if not unread:
            return
    for slot in unread:
        # By convention a gradient gets the input and the result of its forward operator, whether
        # it needs both or not.
        is_spare = any(map(is_upstream, slots)) and not is_upstream(slot)
        if is_spare and any(not is_upstream(other) and other not in unread for other in slots):
            continue
        if not any(_shape_matters(slot, sample) for sample in suite.samples):
            yield Finding(
                "unread input",
                f"The baseline never reads input {slot}: no values of it change the result.",
                f"Check that the baseline does not read another tensor where it should read "
                f"{slot}, and that no attribute or other input cancels it.",
                is_note=is_spare,
            )


def _values_matter(slot: str, expected: Expectation) -> bool:
    if (tensor := inputs_of(expected).get(slot)) is None:
        return False
    wide = dtypes.widen(tensor)
    changes = [~wide] if wide.dtype == bool else [wide + 1, -wide - 1, wide * 100, wide * 0]
    if wide.dtype.kind == "f":
        changes.append(wide * np.nan)
    try:
        results = (evaluate(expected, {slot: np.asarray(changed)}) for changed in changes)
        return not all(same(result, expected.references) for result in results)
    except (LeftOut, UsageError):
        return True


def _shape_matters(slot: str, expected: Expectation) -> bool:
    """As for the tensor in `expand_as`, which is there only for its shape."""
    if (tensor := inputs_of(expected).get(slot)) is not None:
        for larger in (np.stack([tensor] * 2), np.concatenate([np.atleast_1d(tensor)] * 2)):
            with suppress(LeftOut, UsageError):
                if not same(evaluate(expected, {slot: larger}), expected.references):
                    return True
    return False

"""The calls that one trial consists of, each of which shows a kind of fault."""

from dataclasses import replace

import numpy as np

from .. import dtypes
from ..domain import LeftOut, assumed
from ..errors import UsageError
from ..places.tuning import Tuning
from .attribution import attribute
from .expectation import Expectation, Outputs, Score
from .fault import Fault
from .launch import Launch, Results

VARIES = "Results differ between calls, within the tolerance, as they do with atomic adds."


def examine(expected: Expectation, notes: set[str], calls: int | None = None) -> Score:
    """Run the kernel on a trial, under all guards if `calls` is 2 or more. Raises `Fault`."""
    with Tuning() as tuning:
        try:
            score = _guarded(expected, notes, calls or expected.trial.probe.calls)
            while tuning.advance():
                _guarded(expected, notes, calls=1)
        except Fault as fault:
            fault.message += tuning.describe()
            fault.configuration = tuning.position
            raise
    return score


def _guarded(expected: Expectation, notes: set[str], calls: int) -> Score:
    launch = Launch(expected).fill()
    launch.check_requirements()
    first = launch.call()
    score = _judge(launch, first, poison=0)

    def call_again(launch: Launch, poison: int, before: Outputs | None = None) -> Outputs:
        actual = launch.call(first)
        if actual is not first:
            _judge(launch, actual, poison, passed_before=True, before=before)
            if score.method != "custom" and not score.unjudged:
                notes.add(VARIES)
        return actual

    if calls < 2 and not launch.outputs:
        return score
    # Poison that happens to equal the right value, or that `max` swallows, shows under the other.
    latest = call_again(launch.fill(around=1, out=1), poison=1)
    if calls < 2:
        return score

    # Other buffers get other contents first: what the kernel keeps from them must not last.
    decoy, other = _decoy(expected), Launch(expected)
    repeated = False
    try:
        repeated = other.fill(tensors=decoy).call(first) is first
    except Fault:
        if expected.subject.place.is_broken():
            raise
        # Nothing says that the decoy is in the kernel's domain.
    launch.check_kept(latest)
    if repeated and decoy is not expected.trial.tensors and _is_stale(expected, decoy, first):
        raise Fault(
            "earlier calls",
            "The result stayed the same when the inputs changed: the kernel ignores their values, "
            "or returns what it kept from an earlier call.",
        )
    call_again(other.fill(), poison=0, before=decoy)
    for _ in range(calls - 3):
        call_again(other, poison=0)
    _check_streams(other, first)
    return score


def _is_stale(expected: Expectation, decoy: Outputs, result: Outputs) -> bool:
    """Whether the trial's result is wrong for the decoy. Probes bring other values anyway."""
    trial = expected.trial
    if trial.source.sizes or trial.source.inputs:
        return False
    # A stated tolerance speaks of the case's own data, so the derived budget must object too.
    subjects = expected.subject, replace(expected.subject, tolerance=None)
    other = replace(trial, tensors=dict(decoy))
    try:
        return not any(Expectation(subject, other).accepts(result) for subject in subjects)
    except (LeftOut, UsageError):
        return False


def _check_streams(launch: Launch, first: Results) -> None:
    for test, message in launch.subject.place.stream_tests(launch.subject.arrays):
        try:
            with test:
                actual = launch.fill().call(first)
            if actual is not first:
                launch.expected.judge(actual)
        except Fault as fault:
            if fault.kind != "raised":
                fault.kind, fault.message = "other stream", message
            raise


def _judge(
    launch: Launch,
    actual: Outputs,
    poison: int,
    *,
    passed_before: bool = False,
    before: Outputs | None = None,
) -> Score:
    try:
        return launch.expected.judge(actual)
    except Fault as fault:
        if fault.kind == "values":
            attribute(fault, launch, poison, passed_before=passed_before, before=before)
        raise


def _decoy(expected: Expectation) -> dict[str, np.ndarray]:
    """The same values in another order and number, so that any range that they keep still holds."""
    trial = expected.trial
    draws = {draw.tensor: draw for draw in trial.source.draws.values()}
    decoy = dict(trial.tensors)
    for name in trial.inputs:
        tensor, draw = decoy[name], draws.get(name)
        # Integers that Arena did not choose may be offsets or lengths, which must stay in order.
        is_data = (
            dtypes.is_float(tensor.dtype) or dtypes.name_of(tensor.dtype) == trial.source.dtype
        )
        if tensor.size > 1 and (not draw.is_custom if draw else is_data):
            flat = tensor.ravel()[::-1].copy()
            flat[0] = flat[-1]
            decoy[name] = flat.reshape(tensor.shape)
    if assumed.get():
        try:
            expected.baseline.evaluate({name: decoy[name] for name in trial.inputs})
        except (LeftOut, UsageError):
            return trial.tensors
    return decoy

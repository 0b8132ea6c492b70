"""Turns a failing trial into the plain data of a report."""

import traceback
from functools import cache
from pathlib import Path

import numpy as np

from ..compare import describe
from ..dtypes import widen
from ..report.difference import Difference
from ..report.model import Failure
from .expectation import Expectation
from .lab import Outcome
from .trial import Trial

_ARENA = Path(__file__).parents[1]


def failure_of(outcome: Outcome) -> Failure:
    fault, trial = outcome.fault, outcome.trial
    assert fault
    return Failure(
        kind=fault.kind,
        message=fault.message,
        operands=trial.operands(),
        sizes=_named_sizes(trial),
        differences=[
            _difference(outcome.expected, name, fault.actual[name], wrong)
            for name, wrong in fault.wrong.items()
        ],
        traceback=_kernel_traceback(fault.__cause__) if fault.__cause__ else None,
    )


def failure_of_hang(trial: Trial, hang: BaseException, timeout: float) -> Failure:
    from ..replay.obituary import hang_message

    return Failure(
        kind="hang",
        message=hang_message(timeout),
        operands=trial.operands(),
        sizes=_named_sizes(trial),
        traceback=_users_frames(hang) or None,
    )


def _named_sizes(trial: Trial) -> dict[str, int]:
    return {name: size for name, size in trial.source.sizes.items() if name.isidentifier()}


def _difference(
    expected: Expectation, name: str, actual: np.ndarray, wrong: np.ndarray
) -> Difference:
    rounded, trial, tolerance = expected.rounded[name], expected.trial, expected.subject.tolerance
    difference = describe(actual, rounded, wrong, name=name)
    for element in difference.worst:
        if tolerance:
            element.allowed = tolerance[0] + tolerance[1] * abs(element.expected)
        elif "budgets" in vars(expected):
            element.allowed = float(expected.budgets[name].allowed(element.index, rounded.dtype))
        for operand in trial.inputs:
            tensor = trial.tensors[operand]
            # Only an input that broadcasts to the output has an element at the same index.
            lengths = zip(tensor.shape[::-1], actual.shape[::-1], strict=False)
            if tensor.ndim <= actual.ndim and all(own in (1, full) for own, full in lengths):
                value = np.broadcast_to(tensor, actual.shape)[element.index]
                element.inputs[operand] = widen(np.asarray(value)).item()
    return difference


@cache
def is_own_frame(filename: str) -> bool:
    path = Path(filename)
    return path.is_relative_to(_ARENA) and path.relative_to(_ARENA).parts[0] not in ("ops", "cases")


def _users_frames(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not is_own_frame(f.filename)]
    return "".join(traceback.format_list(frames))


def _kernel_traceback(error: BaseException) -> str:
    return _users_frames(error) + "".join(traceback.format_exception_only(error))

"""Experiments that tell why values were wrong: by memory, by earlier calls, or by chance."""

import contextlib
from collections.abc import Sequence

import numpy as np

from ..compare import identical
from .buffer import holds_poison
from .expectation import Expectation, Outputs
from .fault import Fault
from .launch import Launch

_RERUNS = 3


def attribute(
    fault: Fault, launch: Launch, poison: int, *, passed_before: bool, before: Outputs | None
) -> None:
    """Give a fault of values a more exact kind and message, where an experiment shows one.

    `poison` is the one in use at the time, and `before` what the buffers held in the call before.
    """
    expected = launch.expected
    # All stay alive, so that no rerun gets the addresses of an earlier one.
    reruns = [Launch(expected).fill(poison, poison) for _ in range(_RERUNS)]
    try:
        results = [rerun.call() for rerun in reruns]
        right = [expected.accepts(result) for result in results]
        if not any(right):
            if not _blame_memory(fault, reruns[0], poison, results) and passed_before:
                fault.kind = "earlier calls"
                fault.message = "The result was right at first, and is wrong in every later call."
        elif all(right) and before and _always_wrong_after(expected, before):
            fault.kind = "earlier calls"
            fault.message = (
                "The result is wrong when the same buffers held other values in the call before."
            )
        elif all(right) and not passed_before and _always_wrong_after_history(expected):
            fault.kind = "earlier calls"
            fault.message = (
                "The result is wrong after a call with other inputs, and right without it."
            )
        else:
            fault.kind = "intermittent"
            fault.message = (
                "The result differs between calls on the same inputs, and some are wrong."
            )
    except Fault:
        return  # the first fault stands


def _blame_memory(fault: Fault, launch: Launch, poison: int, results: Sequence[Outputs]) -> bool:
    name, wrong = next(iter(fault.wrong.items()))
    actual = fault.actual[name]
    is_steady = all(identical(result[name], actual) for result in results)
    if launch.outputs:
        other = launch.fill(around=poison, out=1 - poison).call()[name]
        unwritten = np.count_nonzero(holds_poison(actual, poison) & holds_poison(other, 1 - poison))
        if unwritten and name in launch.outputs and not _adds_to(launch, name, actual, poison):
            fault.kind = "unwritten"
            fault.message = (
                f"The kernel never wrote output {name}."
                if unwritten == actual.size
                else f"The kernel never wrote {unwritten:,} of {actual.size:,} elements of {name}."
            )
            return True
        if _depends(wrong, actual, other, is_steady):
            fault.kind = "old output read"
            fault.message = f"The kernel reads output {name}: the result depends on what it held."
            return True
    other = launch.fill(around=1 - poison, out=poison).call()[name]
    if _depends(wrong, actual, other, is_steady):
        fault.kind = "stray read"
        fault.message = f"The kernel reads outside its inputs, and what lies there reaches {name}."
        return True
    return False


def _adds_to(launch: Launch, name: str, actual: np.ndarray, poison: int) -> bool:
    """Both poisons outlast `out += x`, as if nothing was written. Zeros do not."""
    launch.fill(poison, poison).outputs[name].fill(poison, np.zeros_like(actual))
    return bool((launch.call()[name][holds_poison(actual, poison)] != 0).any())


def _depends(wrong: np.ndarray, actual: np.ndarray, other: np.ndarray, is_steady: bool) -> bool:
    if other.shape != actual.shape or identical(other[wrong], actual[wrong]):
        return False
    return is_steady or bool((np.isnan(other) != np.isnan(actual)).any())


def _always_wrong_after(expected: Expectation, before: Outputs) -> bool:
    def is_wrong() -> bool:
        launch = Launch(expected)
        with contextlib.suppress(Fault):
            launch.fill(tensors=before).call()
        return not expected.accepts(launch.fill().call())

    return all(is_wrong() for _ in range(_RERUNS))


def _always_wrong_after_history(expected: Expectation) -> bool:
    subject = expected.subject
    earlier = [
        Expectation(subject.at(trial.case), trial) for trial in subject.kernel.history.trials()
    ]

    def is_wrong() -> bool:
        for other in earlier:
            Launch(other).fill().call()
        return not expected.accepts(Launch(expected).fill().call())

    return bool(earlier) and all(is_wrong() for _ in range(_RERUNS))

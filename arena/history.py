"""The trials that a kernel has seen, for faults that depend on earlier calls."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .engine.trial import Trial

_MAX_BYTES = 2**20  # of one remembered trial; a sweep of a hundred kernels must stay small


class History:
    """The first trial, which fills a kernel's caches, and the latest ones."""

    def __init__(self) -> None:
        self._first: list[Trial] = []
        self._latest: deque[Trial] = deque(maxlen=3)

    def add(self, trial: Trial) -> None:
        if trial.nbytes <= _MAX_BYTES:
            (self._latest if self._first else self._first).append(trial)

    def trials(self) -> list[Trial]:
        return [*self._first, *self._latest]

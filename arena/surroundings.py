"""What a verdict learns from the process that it runs in: a script, pytest or a replay."""

# Every pytest run imports this module, so it imports next to nothing.
from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .replay.breadcrumb import Breadcrumb
    from .replay.record import Record
    from .report.model import Report


class Surroundings:
    """Those of a script. The pytest plugin and `arena replay` put their own in place."""

    breadcrumb: Breadcrumb | None = None  # where a crash or a hang will be looked into
    remembers = True  # failures are saved, and saved ones run first

    def __init__(self) -> None:
        self.defaults: dict[str, Any] = {}  # for the options that a call does not state
        self.counts: dict[Any, Any] = {}  # tell apart the checks of one test or script

    def root(self) -> str:
        """The folder of the project."""
        return os.getcwd()

    def folder(self) -> str:
        """Where failures are saved."""
        return os.environ.get("ARENA_FOLDER") or os.path.join(self.root(), ".arena")

    def entry(self) -> dict[str, Any]:
        """How another process reaches the code that is running. Paths are relative to the root."""
        main = sys.modules.get("__main__")
        if spec := getattr(main, "__spec__", None):
            return {"module": spec.name, "arguments": sys.argv[1:]}
        if (path := getattr(main, "__file__", None)) and os.path.isfile(path):
            return {"script": os.path.relpath(path, self.root()), "arguments": sys.argv[1:]}
        return {}

    def begin(self, record: Record) -> None:
        """A verdict is about to be reached."""

    def observe(self, report: Report, record: Record) -> None:
        """A verdict was reached."""


_STACK = [Surroundings()]


def current() -> Surroundings:
    return _STACK[-1]


@contextmanager
def inside(surroundings: Surroundings) -> Iterator[None]:
    _STACK.append(surroundings)
    try:
        yield
    finally:
        _STACK.remove(surroundings)

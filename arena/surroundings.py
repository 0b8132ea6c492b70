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
    from .replay.player import Player
    from .report.model import Report


class Surroundings:
    """Those of a script. The pytest plugin and `arena replay` put their own in place."""

    breadcrumb: Breadcrumb | None = None  # where a crash or a hang will be looked into
    replay: Player | None = None  # then nothing is saved, and no saved failure runs first
    may_be_bypassed = True  # a replay may import a check's functions instead of using `entry`
    has_broken_place = False
    is_supervised = False  # another process gives the verdict if this one ends in a trial

    def __init__(self) -> None:
        self.defaults: dict[str, Any] = {}  # for the options that a call does not state
        self.counts: dict[Any, Any] = {}  # tell apart the checks of one test or script

    def root(self) -> str:
        """The folder of the project."""
        return os.getcwd()

    def folder(self) -> str:
        """Where failures are saved."""
        return os.environ.get("ARENA_FOLDER") or f"{self.root()}{os.sep}.arena"

    def entry(self) -> dict[str, Any]:
        """How another process reaches the code that is running. Paths are relative to the root."""
        main = sys.modules.get("__main__")
        spec = getattr(main, "__spec__", None)
        if spec and not spec.name.startswith(("ipykernel", "IPython", "_pyrepl")):
            return {"module": spec.name, "arguments": sys.argv[1:]}
        if not spec and (path := getattr(main, "__file__", None)) and os.path.isfile(path):
            return {"script": os.path.relpath(path, self.root()), "arguments": sys.argv[1:]}
        return {}

    def scope(self) -> str:
        """The test or script within which a lambda's name means something."""
        entry = self.entry()
        return entry.get("script") or entry.get("module") or ""

    def test_id(self) -> str:
        return ""

    def test_module(self) -> str | None:
        return None

    def watch(self) -> Breadcrumb | None:
        """The breadcrumb, which is made when the first verdict needs it."""
        return self.breadcrumb

    def saved(self, report: Report, name: str, data: bytes) -> None:
        """This file was made for a failure, whether or not it could be written."""

    def observe(self, report: Report) -> None:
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

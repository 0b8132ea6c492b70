"""The side of the plugin that runs tests: it gathers the reports of each and sends them on."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from ..surroundings import Surroundings, current
from . import options

if TYPE_CHECKING:
    from ..replay.breadcrumb import Breadcrumb
    from ..report.model import Report
    from .jobs import Job
    from .rerun import Rerun
    from .results import Results


class Recorder(Surroundings):
    def __init__(self, config: pytest.Config, results: Results) -> None:
        super().__init__()
        self.config, self.results = config, results
        self.defaults = options.engine_options(config)
        self.seed: int = self.defaults.get("seed", 0)
        self.item: pytest.Item | None = None
        self.job: Job | None = None
        self.reports: list[Report] = []
        self.files: dict[int, tuple[str, bytes]] = {}  # for the controller, by report
        self.replay = current().replay
        self._root = str(config.rootpath)
        self._from_controller: dict[str, Any] = getattr(config, "workerinput", {})
        self.is_supervised = bool(self._from_controller or self.replay)
        self._can_watch, self._has_announced_retirement = os.name == "posix", False
        # While a test runs, descriptor 2 leads to pytest's capture, which dies with the process.
        self._terminal = os.dup(2)

    @property
    def may_be_bypassed(self) -> bool:  # type: ignore[override]
        return self.job is None

    def begin(self, job: Job | None) -> None:
        self.job, self.counts = job, {}

    def root(self) -> str:
        return self._root

    def entry(self) -> dict[str, Any]:
        if self.item is None:
            return {}
        return {"pytest": self._from_root.arguments(self.item, self.job), "start": self._start}

    @cached_property
    def _start(self) -> str:
        return os.path.relpath(self.config.invocation_params.dir, self._root)

    @cached_property
    def _from_root(self) -> Rerun:
        from .rerun import Rerun

        return Rerun(self.config, self._root)

    @cached_property
    def _from_shell(self) -> Rerun:
        from .rerun import Rerun

        return Rerun(self.config, self.config.invocation_params.dir)

    def scope(self) -> str:
        if self.item is None:
            return "collection"
        # The same in an item for the point as in one for the whole case.
        return (self.item.parent if self.job else self.item).nodeid  # type: ignore[union-attr]

    def test_id(self) -> str:
        return self.job.id if self.job else self.item.nodeid if self.item else ""

    def test_module(self) -> str | None:
        return getattr(getattr(self.item, "module", None), "__name__", None)

    def watch(self) -> Breadcrumb | None:
        if self.replay:
            self.breadcrumb = self.replay.breadcrumb
        elif self._can_watch:
            self._can_watch = False
            with suppress(OSError):  # the verdicts matter more
                self._start_watching()
        return self.breadcrumb

    def _start_watching(self) -> None:
        from ..replay.breadcrumb import Breadcrumb

        path, mirror = map(self._from_controller.get, ("arena_breadcrumb", "arena_mirror"))
        self.breadcrumb = Breadcrumb(
            options.timeout(self.config),
            path=path,
            stream=None if path or mirror else self._terminal,
            mirror=mirror and mirror.send,
        )
        if path:
            self.breadcrumb.catch_stack()

    def saved(self, report: Report, name: str, data: bytes) -> None:
        if self._from_controller.get("arena_is_elsewhere"):
            self.files[id(report)] = name, data

    def observe(self, report: Report) -> None:
        if self.job is None:
            self.add(report)

    def add(self, report: Report) -> None:
        if self.item and (report.status in ("failed", "error") or self.results.writes_files):
            report.rerun = self._from_shell.command(self.item, self.job)
        if report.passed and not self._from_controller:
            self.results.add(report)  # no mark can change it, so an item need not hold it
        else:
            self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.item = item
        self.begin(None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        result = yield
        if self.reports or (call.excinfo and "arena.errors" in sys.modules):
            from .parcel import pack

            reports, self.reports = self.reports, []
            pack(self, reports, item, call, result)
        if self.has_broken_place and self._from_controller:
            if call.when == "call" or (call.when == "setup" and not result.passed):
                result.arena_retires = self._has_announced_retirement = True  # type: ignore[attr-defined]
            elif call.when == "teardown" and self._has_announced_retirement:
                self._retire(item)
        return result

    def _retire(self, item: pytest.Item) -> None:
        """A sticky CUDA error lasts as long as the process. xdist replaces a worker that ends."""
        with suppress(Exception):
            item.session._setupstate.teardown_exact(None)
        self.close()
        os._exit(0)

    def close(self) -> None:
        if self.breadcrumb and not self.replay:
            self.breadcrumb.close()
        os.close(self._terminal)

"""The side of the plugin that runs tests: it gathers the reports of each and sends them on."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from ..surroundings import Surroundings
from . import options

if TYPE_CHECKING:
    from ..replay.record import Record
    from ..report.model import Report
    from .jobs import Job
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
        self._root = str(config.rootpath)

    def root(self) -> str:
        return self._root

    def entry(self) -> dict[str, Any]:
        from . import rerun

        return {"pytest": rerun.arguments(self.item, self.job, self._root)} if self.item else {}

    def observe(self, report: Report, record: Record) -> None:
        self.add(report)

    def add(self, report: Report) -> None:
        from . import rerun

        if self.item and (report.status in ("failed", "error") or self.results.writes_files):
            report.rerun = rerun.command(self.item, self.job)
        self.reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.item, self.job, self.counts = item, None, {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        result = yield
        if self.reports or (call.excinfo and "arena.errors" in sys.modules):
            from .parcel import pack

            reports, self.reports = self.reports, []
            pack(self, reports, item, call, result)
        return result

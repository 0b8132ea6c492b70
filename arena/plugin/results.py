"""The side of the plugin that hears of every test: the summary, the files and the exit code."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from . import EMPTY_SHARD, options

if TYPE_CHECKING:
    from ..report.model import Report
    from ..report.summary import Summary


class Results:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.writes_files = bool(config.option.arena_json or config.option.arena_html)
        self.waiting: list[Report] = []  # from tests in this process, which need no serialising
        self.kept: list[Report] = []
        self.verdicts = self.errors = 0
        self.remarks: list[str] = []
        self.summary: Summary | None = None  # until there is a report
        self._has_passed = False
        self._all_failed: list[pytest.TestReport] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self._has_passed |= report.passed or hasattr(report, "wasxfail")
        parcel = report.__dict__.pop("arena", None)
        if parcel is None and not self.waiting:
            return
        reports, self.waiting = self.waiting, []
        if parcel:
            from .shown import unpack

            unpack(parcel, reports, report)
            self.errors += bool(parcel.get("error"))
        for one in reports:
            self.add(one)

    def add(self, report: Report) -> None:
        if self.summary is None:
            from ..report.summary import Summary

            self.summary = Summary()
        self.summary.add(report)
        self.verdicts += report.status in ("passed", "failed")
        self.errors += report.status == "error"
        if self.writes_files:
            self.kept.append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.errors += report.failed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if getattr(node, "workeroutput", {}).get("arena_empty_shard"):
            self.config.stash[EMPTY_SHARD] = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config, code = self.config, pytest.ExitCode
        if self.writes_files and not config.option.collectonly:
            self._write_files(session)
        chosen = options.selection(config)
        only_looks = config.option.collectonly or config.getoption("setuponly", False)
        is_quiet = session.exitstatus in (code.OK, code.NO_TESTS_COLLECTED)
        if is_quiet and config.stash.get(EMPTY_SHARD, False):
            self.remarks.append("every item belongs to another shard")
            session.exitstatus = code.OK
        elif chosen and is_quiet and not (self.verdicts or only_looks):
            self.remarks.append(f"no kernel was run with {' '.join(chosen)}")
            session.exitstatus = code.NO_TESTS_COLLECTED
        elif config.option.arena_command and is_quiet and self._has_only_skipped():
            self.remarks.append("no kernel was run: all were skipped or unsupported")
            session.exitstatus = code.NO_TESTS_COLLECTED

    def _has_only_skipped(self) -> bool:
        # One shard of many may well hold nothing but skips.
        return self.summary is not None and not (
            self.verdicts or self._has_passed or self.config.option.arena_shard
        )

    def _write_files(self, session: pytest.Session) -> None:
        from ..report import html, json_file, run

        option = self.config.option
        places = sorted({report.place for report in self.kept})
        whole = run.Run(self.kept, run.environment(option.arena_seed or 0, places))
        for write, name in ((json_file.write, option.arena_json), (html.write, option.arena_html)):
            if not name:
                continue
            try:
                write(whole, self.config.invocation_params.dir / os.path.expanduser(name))
            except OSError as error:
                self.remarks.append(f"could not write {name}: {error.strerror or error}")
                if session.exitstatus == pytest.ExitCode.OK:
                    session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_in_groups(self, terminalreporter: Any) -> Generator[None, Any, Any]:
        if self.summary is None:
            return (yield)
        from .shown import one_of_each_group

        stats = terminalreporter.stats
        self._all_failed = stats.get("failed", [])
        if self._all_failed:
            stats["failed"] = one_of_each_group(self._all_failed)
        try:
            return (yield)
        finally:
            if self._all_failed:
                stats["failed"] = self._all_failed

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.summary is not None:
            from .shown import MOST_LISTED, write_lines

            terminalreporter.write_sep("=", "arena")
            write_lines(terminalreporter._tw, self.summary)
            if 0 < len(self._all_failed) <= MOST_LISTED:
                terminalreporter.stats["failed"] = self._all_failed  # for pytest's short list
        for remark in self.remarks:
            terminalreporter.write_line(f"arena: {remark}", red=True)

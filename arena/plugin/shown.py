"""Arena's reports in pytest's terminal and in JUnit XML."""

import io
import os
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pytest

from .. import surroundings
from ..replay import container
from ..report import serial
from ..report.cells import TROUBLE, label_of, sentence_of, setting_of
from ..report.groups import group_key
from ..report.model import Failure, Report
from ..report.terminal import render, render_text
from ..report.terminal_lines import counted

MOST_LISTED = 50  # failed items in pytest's short list, before it too names one of each group


@dataclass
class _Headline:
    path: str
    lineno: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.lineno}: {self.message}"


class Shown:
    """A `longrepr`: in colour on a terminal, and plain as a string."""

    def __init__(self, result: pytest.TestReport, frames: str, reports: list[Report]) -> None:
        self.frames, self.others = frames, 0
        firsts: dict[Hashable, Report] = {}
        for report in reports:
            firsts.setdefault(group_key(report), report)
        self.key = tuple(firsts)
        self.reports = list(firsts.values())
        shown = set(map(id, self.reports))
        self.rest = [f"{label_of(r)} on {setting_of(r)}" for r in reports if id(r) not in shown]
        first = reports[0]
        headline = f"{'PrecisionError' if first.failure else 'UsageError'}: {sentence_of(first)}"
        self.reprcrash = _Headline(result.location[0], (result.location[1] or 0) + 1, headline)

    def __str__(self) -> str:
        text = self.frames + "\n\n".join(map(render_text, self.reports))
        return "\n".join([text, *(f"Also fails: {point}" for point in self.rest)])

    def toterminal(self, writer: Any) -> None:
        writer.write(self.frames)
        for report in self.reports:
            writer.line()
            write_lines(writer, render(report))
        for point in self.rest[:5]:
            writer.line(f"Also fails: {point}")
        if len(self.rest) > 5:
            writer.line(f"... and {counted(len(self.rest) - 5, 'more point')}")
        if self.others:
            writer.line(f"\n{counted(self.others, 'more item')} failed in the same way.", bold=True)


def unpack(parcel: dict[str, Any], reports: list[Report], result: pytest.TestReport) -> None:
    """Add the parcel's reports to `reports`, and make them what pytest shows of a failure."""
    for data, file in zip(parcel.get("reports", ()), parcel.get("files", ()), strict=True):
        reports.append(report := serial.from_data(data))
        if file and report.failure:
            _keep(report.failure, *file)
    bad = [report for report in reports if report.status in TROUBLE]
    if "frames" in parcel and bad:
        result.longrepr = Shown(result, parcel["frames"], bad)  # type: ignore[assignment]


def _keep(failure: Failure, name: str, data: bytes) -> None:
    """Save a replay file that a worker on another machine made."""
    with suppress(OSError):
        path = container.save(surroundings.current().folder(), os.path.basename(name), data)
        if failure.replay and failure.regression_test:
            test = failure.regression_test
            failure.regression_test = test.replace(repr(failure.replay), repr(path))
        failure.replay = path


def one_of_each_group(results: list[pytest.TestReport]) -> list[pytest.TestReport]:
    def key(result: Any) -> Hashable:
        shown = result.longrepr
        return (shown.key, shown.frames) if isinstance(shown, Shown) else id(result)

    # In the order of collection, so that workers show the same example as a serial run does.
    ordered = sorted(results, key=lambda result: getattr(result, "item_index", 0))
    firsts = {key(result): result for result in reversed(ordered)}
    for group, count in Counter(map(key, results)).items():
        if isinstance(shown := firsts[group].longrepr, Shown):
            shown.others = count - 1
    return [result for result in results if firsts[key(result)] is result]


def write_lines(writer: Any, renderable: Any) -> None:
    from rich.console import Console

    text = io.StringIO()
    colours: Any = "standard" if writer.hasmarkup else None
    Console(file=text, force_terminal=True, color_system=colours, no_color=False).print(renderable)
    writer.write(text.getvalue())

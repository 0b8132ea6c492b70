"""What Arena adds to pytest's report of a test, as builtins that xdist can carry."""

from __future__ import annotations

import re
import traceback
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import PrecisionError, UsageError
from ..report import serial
from ..report.model import Report
from . import options

if TYPE_CHECKING:
    from .recorder import Recorder

_PLUMBING = re.compile("/(_pytest|pluggy|pydantic)/")


def pack(
    recorder: Recorder,
    reports: list[Report],
    item: pytest.Item,
    call: pytest.CallInfo[None],
    result: pytest.TestReport,
) -> None:
    error = call.excinfo.value if call.excinfo else None
    parcel: dict[str, Any] = {}
    if recorder.job is None:
        # A failure that the test caught is no failure of the run.
        reports = [report for report in reports if report.passed]
        if isinstance(error, PrecisionError):
            reports.append(error.report)
            if not error.report.rerun:
                recorder.add(error.report)
                recorder.reports.clear()
    if hasattr(result, "wasxfail"):
        reason = f"expected to fail: {result.wasxfail}".removesuffix(": ")
        reports = [
            replace(report, status="skipped", reason=reason, failure=None)
            if report.status == "failed"
            else report
            for report in reports
        ]
    elif result.failed and isinstance(error, PrecisionError | UsageError):
        parcel["error"] = isinstance(error, UsageError)
        if not item.config.option.fulltrace:
            # A report has the frames of a kernel that raised, but not those of a baseline.
            cause = error.__cause__ if parcel["error"] else None
            frames = parcel["frames"] = _users_frames(error, item) + _users_frames(cause, item)
            # The reports take the place of this, if there are any.
            result.longrepr = f"UsageError: {error}\n{frames}" if parcel["error"] else frames or "-"
    if options.is_worker(item.config):
        parcel["reports"] = [serial.to_data(report) for report in reports]
        parcel["files"] = [recorder.files.get(id(report)) for report in reports]
        recorder.files.clear()
    else:
        recorder.results.waiting += reports
    if parcel:
        result.arena = parcel  # type: ignore[attr-defined]


def _users_frames(error: BaseException | None, item: pytest.Item) -> str:
    """The part of a traceback that lies in the user's code."""
    from ..engine.findings import is_own_frame

    frames = traceback.StackSummary.extract(
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__ if error else None)
        if not (is_own_frame(name := frame.f_code.co_filename) or _PLUMBING.search(name))
    )
    start = f"{item.config.invocation_params.dir}/"
    return "".join(
        f"{frame.filename.removeprefix(start)}:{frame.lineno}: in {frame.name}\n    {frame.line}\n"
        for frame in frames[-5:]
    )

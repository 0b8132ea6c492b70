"""The ways in which a saved failure is tried again, from the trial alone to the whole search."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..domain import LeftOut
from ..engine import verdict
from ..engine.lab import Lab, Outcome
from ..engine.search import Search
from ..engine.subject import Subject
from ..engine.tally import Tally
from ..errors import UsageError
from ..report.model import Report
from . import trials
from .breadcrumb import Hang
from .record import Record
from .values import decode

# A fault that shows in one call of 200 escapes this many once in 20,000 replays.
_CALLS_IF_INTERMITTENT, _CALLS = 2000, 8
_OF_STATE = ("earlier calls", "intermittent")


class Stages:
    def __init__(self, record: Record, header: dict[str, Any], blobs: list[bytes]) -> None:
        self.record, self.header, self.blobs = record, header, blobs
        subject = record.subject
        options = subject.options.model_copy(update=header["options"])
        if header["trial"]["tensors"] is not None:
            options = options.model_copy(update={"exhaustive": False})  # minutes, and nothing new
        seed = options.seed << 32 | subject.seed & 0xFFFFFFFF
        self.subject = replace(subject, options=options, seed=seed)

    def run(self, stage: str) -> Report | None:
        """The report of the failure, if it happens again."""
        report = verdict.blank_report(self.subject)
        try:
            with np.errstate(all="ignore"):
                outcome = getattr(self, f"_{stage}")()
                if outcome is None or outcome.fault is None:
                    return None
                verdict.explain(report, Lab(self.subject, record=self.record), None, outcome)
        except Hang as hang:
            verdict.describe_hang(report, self.record, hang)
        except LeftOut as reason:
            raise UsageError(f"the saved inputs are now left out: {reason}") from None
        if stage != "alone":
            report.notes.append("The trial passes alone; it fails after the calls before it.")
        return report

    def _alone(self) -> Outcome:
        return self._call(self.subject, self.header["trial"], repeat=True)

    def _history(self) -> Outcome:
        for data in self.header["history"]:
            # The class of another point may be gone, or not be imported by this test.
            with suppress(LeftOut, UsageError, ImportError, AttributeError):
                point = decode(data["point"], self.blobs)
                subject = self.subject.at(point) if point else self.subject
                options = subject.options.model_copy(update={"dtype": data["dtype"]})
                self._call(replace(subject, options=options), data)
        outcome = self._call(self.subject, self.header["original"], repeat=True)
        return outcome if outcome.fault else self._call(self.subject, self.header["trial"])

    def _search(self) -> Outcome | None:
        """Every call of the first time. A failure of another trial is not the saved one."""
        lab = Lab(self.subject, record=self.record)
        outcome = Search(lab, Tally(verdict.blank_report(self.subject))).first_failure()
        if outcome is None or outcome.fault is None:
            return None
        saved = trials.probe_of(self.header.get("original", self.header["trial"]), self.blobs)
        is_same = replace(outcome.trial.probe, given={}) == replace(saved, given={})
        by_state = outcome.fault.kind in _OF_STATE and self.header["kind"] in _OF_STATE
        return outcome if is_same or by_state else None

    def _call(self, subject: Subject, data: dict[str, Any], repeat: bool = False) -> Outcome:
        trial = trials.rebuild(subject, data, self.blobs)
        calls = trial.probe.calls
        if repeat and self.header["kind"] == "intermittent":
            calls = max(_CALLS, min(_CALLS_IF_INTERMITTENT, 2**29 // (trial.nbytes + 1)))
        elif repeat:
            calls = max(calls, _CALLS)
        return Lab(subject, record=self.record).run(trial, calls)

"""One verdict's dealings with saved failures: what it reads first, and what it leaves behind."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .. import surroundings
from ..domain import LeftOut
from ..engine.subject import forward_of
from ..errors import UsageError
from . import calls, exits, identity, references, trials
from .references import Unnamed
from .values import Encoder

if TYPE_CHECKING:
    from ..engine.subject import Subject
    from ..engine.trial import Trial
    from ..probes.space import Space
    from ..report.model import Report

_MOST_BYTES = 2**27  # of one trial in a file
_MOST_CRUMB_BYTES = 2**17  # of one trial in the breadcrumb, which is written for every trial


class Record:
    def __init__(self, subject: Subject, report: Report) -> None:
        self.subject, self.report = subject, report
        self.around = around = surroundings.current()
        self.key = identity.key_of(subject, around)
        # The same check may be made several times in one test, with other options.
        self.nth = around.counts[self.key] = around.counts.get(self.key, 0) + 1
        self.folder, self.name = around.folder(), identity.file_name(subject, self.key, around)
        self.breadcrumb = around.watch()
        self.latest: Trial | None = None
        self._for_crumbs: tuple[dict[str, Any], list[bytes]] | None = None
        self._exits = None if around.is_supervised else exits.guard()

    def before_trial(self, trial: Trial) -> None:
        self.latest = trial
        if self._exits:
            self._exits.arm()
        if self.breadcrumb:
            header, blobs = self._for_crumbs = self._for_crumbs or self._crumb_header()
            encoder = Encoder()
            encoder.blobs += blobs
            header["trial"] = trials.encode_trial(trial, encoder, _MOST_CRUMB_BYTES)
            self.breadcrumb.drop((header, encoder.blobs))

    def close(self) -> None:
        if self._exits:
            self._exits.disarm()
        if self.breadcrumb:
            self.breadcrumb.drop(None)

    def saved_trial(self, space: Space | None) -> Trial | None:
        """The trial that failed last time, made afresh by the case as it is now."""
        path = f"{self.folder}/{self.name}"
        if self.around.replay or not os.access(path, os.R_OK):
            return None
        from . import container

        # A file that is damaged, or a trial that the case now refuses, only loses its head start.
        with suppress(UsageError, LeftOut, AttributeError, LookupError, TypeError, ValueError):
            header, blobs = container.read(path)
            probe, seed = trials.probe_of(header["trial"], blobs), header["trial"]["seed"]
            is_next_anyway = probe.declared and seed == self.subject.seed
            is_new = header["key"] == self.key and not is_next_anyway
            if is_new and trials.is_allowed(probe, space, self.subject):
                return replace(self.subject, seed=seed).trial(probe)
        return None

    def save(self, smallest: Trial, original: Trial, history: list[Trial]) -> None:
        """Write the file and the regression test, and put both on the report."""
        from . import container, regression

        report, failure, encoder = self.report, self.report.failure, Encoder()
        assert failure
        if self.around.replay:
            return
        header = self._header(encoder) | {
            "kind": failure.kind,
            "message": failure.message,
            "attrs": {name: repr(value) for name, value in smallest.op.attrs.items()},
            "trial": trials.encode_trial(smallest, encoder, _MOST_BYTES),
            "original": trials.encode_trial(original, encoder, _MOST_BYTES // 8),
            "history": list(filter(None, (self._earlier(trial, encoder) for trial in history))),
        }
        data = container.pack(header, encoder.blobs)
        try:
            failure.replay = container.save(self.folder, self.name, data)
        except OSError as error:
            report.notes.append(f"The failure could not be saved: {error.strerror or error}.")
        self.around.saved(report, self.name, data)
        path = failure.replay if header["entry"] or header["call"] else None
        failure.regression_test = regression.source(self.subject, smallest, original, path)

    def _crumb_header(self) -> tuple[dict[str, Any], list[bytes]]:
        encoder = Encoder()
        header = self._header(encoder, _MOST_CRUMB_BYTES) | {"folder": self.folder}
        return header, encoder.blobs

    def _header(self, encoder: Encoder, most_bytes: int = _MOST_BYTES) -> dict[str, Any]:
        around, report, options = self.around, self.report, self.subject.options
        return {
            "name": self.name,
            "key": self.key,
            "nth": self.nth,
            "root": around.root(),
            "cwd": os.getcwd(),
            "entry": around.entry(),
            "call": self._call(encoder, most_bytes) if around.may_be_bypassed else None,
            "timeout": self.breadcrumb.timeout if self.breadcrumb else 0,
            "options": {
                "seed": options.seed,
                "effort": options.effort,
                "exhaustive": options.exhaustive,
                "huge_offsets": options.huge_offsets,
                "protect_pages": options.protect_pages,
            },
            "report": {
                "case": report.case,
                "op": report.op,
                "params": report.params,
                "place": report.place,
                "dtype": report.dtype,
                "alias": report.alias,
                "seed": report.seed,
            },
        }

    def _call(self, encoder: Encoder, most_bytes: int) -> dict[str, Any] | None:
        """The call, where importing a few modules is enough to make it again."""
        given = getattr(forward_of(self.subject).case, "specs", {}).values()
        if sum(getattr(spec, "nbytes", 0) for spec in given) > most_bytes:
            return None
        try:
            call = calls.call_of(self.subject)
            data = encoder.encode(list(call))
        except Unnamed:
            return None
        modules = encoder.modules | ({call.kernel_module} if call.kernel_module else set())
        if "__main__" in modules or not all(module in sys.modules for module in modules):
            return None
        # A test's own module may need its fixtures, and only pytest imports it as pytest does.
        if self.around.test_module() in modules:
            return None
        folders = {references.import_folder(module) for module in modules} - {None}
        own = [f for f in folders if f and not f.startswith((sys.prefix, sys.base_prefix))]
        return {"data": data, "path": sorted(os.path.relpath(f, self.around.root()) for f in own)}

    def _earlier(self, trial: Trial, encoder: Encoder) -> dict[str, Any] | None:
        """An earlier call, which may belong to another point."""
        try:
            point = None if trial.case is self.subject.case else encoder.encode(trial.case)
        except Unnamed:
            return None
        return trials.encode_trial(trial, encoder, _MOST_BYTES) | {"point": point}

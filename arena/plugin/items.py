"""A case as pytest sees it: a class with parametrised test functions."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, cast

import pytest

from ..case import TestCase
from ..errors import PrecisionError, UnsupportedError, UsageError
from ..kernels import Kernel
from ..report.model import Report
from . import OWN_OPS, RECORDER, rerun
from .jobs import Job, Plan


class _Tests:
    """Stands in for a case, whose own class pytest could not make an instance of."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        # This makes pytest build a template that has parameters. No fixture is made for it.
        metafunc.fixturenames.append("arena_point")
        metafunc.parametrize("arena_point", [None], ids=["point"])

    def point(self) -> None:
        pass


class CaseCollector(pytest.Class):
    case: type[TestCase]
    kernels: Sequence[Kernel] = ()  # where only these are to be run
    ops: set[str]  # those of its points

    @classmethod
    def of(cls, parent: pytest.Collector, name: str, case: type[TestCase]) -> "CaseCollector":
        collector: Any = cls.from_parent(parent, name=name)
        collector.case = case
        return collector

    def _getobj(self) -> type:
        marks = [m for base in reversed(self.case.__mro__) for m in _own_marks(base)]
        return type(self.name, (_Tests,), {"pytestmark": marks, "__module__": self.case.__module__})

    def istestfunction(self, obj: object, name: str) -> bool:
        return name == "point"

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, None, self.name

    @cached_property
    def _is_from_catalogue(self) -> bool:
        return rerun.is_from_catalogue(self)

    @cached_property
    def hooks_of_items(self) -> Any:
        """pytest would look up the conftest files anew, six times for each item."""
        return self.ihook

    @cached_property
    def line(self) -> int:
        """Where the class starts, counted from 0. Reading the source takes a while."""
        if line := vars(self.case).get("__firstlineno__"):
            return line - 1
        own = [value for value in vars(self.case).values() if inspect.isfunction(value)]
        lines = [f.__code__.co_firstlineno for f in own if f.__module__ == self.case.__module__]
        return min(lines, default=1) - 1

    def collect(self) -> Iterable[pytest.Item]:
        option = self.config.option
        plan = Plan(
            self.case,
            places=option.arena_place or (),
            dtypes=option.arena_dtype or (),
            aliases=option.arena_alias or (),
            ops=option.arena_op or (),
            kernels=self.kernels,
        )
        self.ops, templates = plan.seen_ops, cast(list[pytest.Function], super().collect())
        try:
            if option.arena_items == "point":
                items = [
                    i for job in plan for i in self._items(templates, job.kind, job.id, (job,))
                ]
            else:
                items = [*self._items(templates, "points", "all", plan)] if any(plan) else []
        except UsageError as error:
            raise self.CollectError(f"UsageError: {error}") from error
        if not (self.kernels or self.case.is_bundled()):
            self.config.stash.setdefault(OWN_OPS, set()).update(self.ops)
        return items

    def _items(
        self, templates: list[pytest.Function], kind: str, name: str, jobs: Iterable[Job]
    ) -> Iterator["JobItem"]:
        """One item, or one for each value of a parametrised fixture."""
        for template in templates:
            ids = [*template.callspec._idlist[:-1], name]
            callspec = replace(template.callspec, _idlist=ids)
            item = JobItem.from_parent(
                self,
                name=f"{kind}[{callspec.id}]",
                originalname=kind,
                callspec=callspec,
                callobj=_Tests.point,
                fixtureinfo=template._fixtureinfo,
            )
            item.jobs = jobs
            if self._is_from_catalogue:
                item.extra_keyword_matches.add(f"{self.name}::{item.name}")
            yield item


def _own_marks(cls: type) -> list[Any]:
    marks = vars(cls).get("pytestmark", [])
    return list(marks) if isinstance(marks, list | tuple) else [marks]


def _planned_ahead(jobs: Iterable[Job]) -> Iterator[Job]:
    """Planning many points in a row takes half the time of planning each between two verdicts."""
    remaining = iter(jobs)
    while True:
        batch: list[Job] = []
        try:
            batch.extend(islice(remaining, 64))
        finally:
            yield from batch  # the points before a faulty one still get their verdicts
        if not batch:
            return


class JobItem(pytest.Function):
    parent: CaseCollector
    jobs: Iterable[Job]

    @property
    def ihook(self) -> Any:
        # Until all is collected, another conftest file may yet be loaded.
        return self.parent.hooks_of_items if self.session.testscollected else self.parent.ihook

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.parent.line, f"{self.parent.name}.{self.name}"

    def runtest(self) -> None:
        __tracebackhide__ = True
        recorder = self.config.stash[RECORDER]
        problem: Exception | None = None
        nothing_ran: Report | None = None
        has_verdict = False
        for job in _planned_ahead(self.jobs):
            recorder.begin(job)
            status, reason = job.target.status, job.target.reason
            try:
                if status is None:
                    report = job.run(recorder.defaults)
                elif status == "error":
                    raise UsageError(reason)
            except PrecisionError as error:
                report = error.report
                problem = problem or error
            except UnsupportedError as error:
                status, reason = "unsupported", str(error)
            except UsageError as error:
                status, reason = "error", str(error)
                problem = problem or error
            if status:
                nothing_ran = report = job.without_verdict(status, reason, recorder.seed)
            has_verdict |= status is None
            recorder.add(report)
        if problem:
            raise problem
        if nothing_ran and not has_verdict:
            prefix = "unsupported: " if nothing_ran.status == "unsupported" else ""
            raise pytest.skip.Exception(f"{prefix}{nothing_ran.reason}", _use_item_location=True)

    def _repr_failure_py(self, excinfo: Any, style: Any = None) -> Any:
        # The recorder prints these; pytest's traceback would take longer than the verdict did.
        if excinfo.errisinstance((PrecisionError, UsageError)) and not self.config.option.fulltrace:
            return excinfo.typename
        return super()._repr_failure_py(excinfo, style)

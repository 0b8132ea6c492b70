"""What the HTML page shows, as tables that start with the rows that matter most.

The page has a size limit, so any table may lose its end. Counts never do.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import inf, prod
from typing import Any

from .cells import TROUBLE, dtype_order, kernel_name, label_of, sentence_of, total, worst_errors
from .groups import group_key
from .model import Report
from .run import Run, point_of
from .serial import to_data
from .summary import Summary
from .terminal_lines import clip, escape

_STATUSES = ("failed", "error", "passed", "unsupported", "skipped")
_NAME, _SENTENCE, _TEXT = 100, 400, 4000  # characters
_MOST_ITEMS = 256
_MOST_PASSES_IN_DETAIL = 2000

CellKey = tuple[str, str, str]


class Tables:
    def __init__(self, run: Run) -> None:
        self._run, self._summary = run, Summary(run.reports)
        cells = self._summary.cells
        keys = sorted(cells, key=lambda key: (not cells[key].is_trouble, key[1], key))
        self._cell_numbers = {key: number for number, key in enumerate(keys)}
        self._groups = self._summary.groups.largest_first()
        self._group_numbers = {key: number for number, (key, _) in enumerate(self._groups)}
        self._reports = sorted(run.reports, key=lambda r: (_STATUSES.index(r.status), point_of(r)))
        dtypes = sorted({dtype for _, _, dtype in cells}, key=dtype_order)
        self.totals = {
            "counts": dict(sorted(total(cells.values()).counts.items())),
            "cells": len(cells),
            "groups": len(self._groups),
            "dtypes": [clip(dtype, _NAME) for dtype in dtypes[:_MOST_ITEMS]],
        }
        self._ranked = self._by_interest()

    def environments(self) -> Iterator[Any]:
        for environment in (self._run.environment, *self._run.other_environments):
            yield _for_browser(to_data(environment))

    def cells(self) -> Iterator[Any]:
        by_size = self._used_by_size()
        for key in self._cell_numbers:
            cell = self._summary.cells[key]
            sizes = [[*at, _short(used)] for at, used in sorted(by_size[key].items())]
            errors = map(_short, (cell.max_abs, cell.max_ulp, cell.budget_used))
            counts = dict(sorted(cell.counts.items()))
            yield [*(clip(name, _NAME) for name in key), counts, *errors, sizes]

    def groups(self) -> Iterator[Any]:
        for (kernel, place, status, _), group in self._groups:
            texts = sentence_of(group.example), self._summary.groups.pattern(group)
            names = clip(kernel, _NAME), clip(place, _NAME)
            yield [*names, status, group.count, *(clip(text, _SENTENCE) for text in texts)]

    def points(self) -> Iterator[Any]:
        for position in self._ranked:
            report = self._reports[position]
            _, max_ulp, used = worst_errors(report)
            yield [
                position,
                self._cell_numbers[_cell_of(report)],
                report.status,
                clip(label_of(report), _SENTENCE),
                _short(used),
                _short(max_ulp),
                self._group_numbers[group_key(report)] if report.status in TROUBLE else -1,
                "" if report.failure else clip(report.reason or "", _SENTENCE),
            ]

    def details(self) -> Iterator[Any]:
        """Of the leading rows of `points`."""
        passes = 0
        for report in (self._reports[position] for position in self._ranked):
            passes += report.passed
            if passes > _MOST_PASSES_IN_DETAIL or not (report.passed or report.status in TROUBLE):
                return
            yield _for_browser(to_data(report))

    def _by_interest(self) -> list[int]:
        """Failures with their causes taking turns, then passes from the closest one down."""
        causes = defaultdict(list)
        others = []
        for position, report in enumerate(self._reports):
            if report.status in TROUBLE:
                causes[self._group_numbers[group_key(report)]].append(position)
            else:
                others.append((not report.passed, -report.accuracy.budget_used, position))
        turns = sorted(
            (turn, number, position)
            for number, positions in causes.items()
            for turn, position in enumerate(positions)
        )
        return [position for *_, position in (*turns, *sorted(others))]

    def _used_by_size(self) -> dict[CellKey, dict[tuple[int, int], float]]:
        """The most budget used in each cell, by a power of two of elements and by failing."""
        cells: dict[CellKey, dict[tuple[int, int], float]] = defaultdict(dict)
        for report in self._reports:
            samples = [(size, 0, used) for size, used in report.accuracy.by_size]
            if report.failure and report.failure.operands:
                size = max(prod(operand.shape) for operand in report.failure.operands)
                used = worst_errors(report)[2]
                samples.append((1 << size.bit_length() >> 1, 1, used if used > 1 else inf))
            known = cells[_cell_of(report)]
            for size, failed, used in samples:
                known[size, failed] = max(known.get((size, failed), 0.0), used)
        return cells


def _cell_of(report: Report) -> CellKey:
    return report.place, kernel_name(report), report.dtype


def _short(value: float) -> float | str:
    return float(f"{value:.3g}") if value < 1e300 else "Infinity"


def _for_browser(value: Any) -> Any:
    """Plain data of bounded size, without invisible characters or integers that would round."""
    if isinstance(value, str):
        cut = value if len(value) <= _TEXT else f"{value[: _TEXT // 2]}...{value[-_TEXT // 2 :]}"
        return "\n".join(map(escape, cut.split("\n")))
    if isinstance(value, list):
        return [item if item == 0 else _for_browser(item) for item in value[:_MOST_ITEMS]]
    if isinstance(value, dict):
        return {clip(key, _NAME): _for_browser(item) for key, item in value.items()}
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value

"""The end of a run in the terminal: the table, the reasons for skips, and failures by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .cells import Cell, kernel_name, label_of, sentence_of
from .groups import Group, Groups
from .model import Report
from .summary_table import table
from .terminal_lines import Line, clip, command, counted, entry, plain

_MOST_REASONS, _MOST_GROUPS = 8, 20
_LEGEND = "Passes: abs and ULP (of the largest result) on ordinary data; budget on all."


class Summary:
    """Adds up reports as they arrive, in any order. Print it with rich, or take its `str`."""

    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self.cells: dict[tuple[str, str, str], Cell] = defaultdict(Cell)  # place, kernel, dtype
        self.groups = Groups()
        self.reasons: Counter[tuple[str, str]] = Counter()  # by status and reason
        for report in reports:
            self.add(report)

    def add(self, report: Report) -> None:
        self.cells[report.place, kernel_name(report), report.dtype].add(report)
        self.groups.add(report)
        if report.status in ("skipped", "unsupported"):
            self.reasons[report.status, report.reason or "no reason given"] += 1

    def lines(self) -> list[Line]:
        groups = self.groups.largest_first()
        blocks = [*table(self.cells)]
        if any(cell.counts["passed"] and cell.budget_used for cell in self.cells.values()):
            blocks[-1].append([(_LEGEND, "dim")])
        blocks.append(self._reason_lines())
        blocks += [self._group_lines(group) for _, group in groups[:_MOST_GROUPS]]
        if rest := groups[_MOST_GROUPS:]:
            points = counted(sum(group.count for _, group in rest), "point")
            blocks.append(entry("And", f"{counted(len(rest), 'more cause')}, at {points}"))
        return [line for block in blocks if block for line in ([], *block)][1:]

    def __str__(self) -> str:
        return plain(self.lines())

    def __rich_console__(self, console: Any, options: Any) -> Iterator[Any]:
        from .terminal_rich import Lines

        yield Lines(self.lines())

    def _reason_lines(self) -> list[Line]:
        lines: list[Line] = []
        for status, label in (("skipped", "Skipped"), ("unsupported", "Unsup.")):
            reasons = sorted((-n, text) for (s, text), n in self.reasons.items() if s == status)
            for count, text in reasons[:_MOST_REASONS]:
                lines += entry(label, f"{counted(-count, 'point')}: {text}")
            if rest := reasons[_MOST_REASONS:]:
                points = counted(-sum(count for count, _ in rest), "point")
                lines += entry(label, f"{points} for {counted(len(rest), 'other reason')}")
        return lines

    def _group_lines(self, group: Group) -> list[Line]:
        report = group.example
        where = f" on {clip(report.place, 12)}" if report.place else ""
        title = f"{counted(group.count, 'point')} of {clip(kernel_name(report), 40)}{where}"
        example = ", ".join(filter(None, [label_of(report), report.dtype]))
        diagnosed = report.failure and report.failure.diagnosis
        return [
            [(f"{report.status.upper():10}", "bold red"), (title, "bold")],
            *entry("Pattern", self.groups.pattern(group)),
            *entry("Example" if group.count > 1 else "Point", example, 2),
            *entry("Cause" if diagnosed else "Seen", sentence_of(report), 4),
            *(command("Rerun", report.rerun) if report.rerun else []),
        ]

"""What got worse between two runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from .cells import label_of, sentence_of, setting_of
from .model import Report
from .run import Point, Run, point_of
from .terminal_lines import Line, amount, counted, entry, percent

# Growth below these is within the luck of the draw, whatever its ratio.
_LEAST_ULP, _LEAST_SHARE = 0.5, 0.05
_MOST_LISTED = 10
_SEVERITY = {"skipped": 0, "unsupported": 0, "passed": 1, "error": 2, "failed": 2}

Change = tuple[Report, str]


@dataclass(slots=True)
class Regressions:
    new_failures: list[Change] = field(default_factory=list)
    less_accurate: list[Change] = field(default_factory=list)  # the largest growth first
    vanished: list[Change] = field(default_factory=list)  # gone, or no longer run
    compared: int = 0
    fixed: int = 0
    still_failing: int = 0
    added: int = 0
    environment: list[str] = field(default_factory=list)  # what changed in it

    def __bool__(self) -> bool:
        return bool(self.new_failures or self.less_accurate or self.vanished)

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        for title, changes in (
            ("New failures", self.new_failures),
            ("Less accurate", self.less_accurate),
            ("Vanished", self.vanished),
        ):
            if changes:
                lines.append([(f"{title}: {counted(len(changes), 'point')}", "bold red")])
                for report, text in changes[:_MOST_LISTED]:
                    lines += entry("  Point", f"{label_of(report)} on {setting_of(report)}", 2)
                    lines += entry("", text, 2)
                if rest := len(changes[_MOST_LISTED:]):
                    lines += entry("  And", counted(rest, "more point"))
                lines.append([])
        if not self:
            lines.append([("Nothing got worse.", "bold green")])
        counts = {"fixed": self.fixed, "still failing": self.still_failing, "new": self.added}
        others = "".join(f"; {count:,} {word}" for word, count in counts.items() if count)
        lines += entry("Compared", counted(self.compared, "point") + others)
        return lines + entry("Changed", "; ".join(self.environment), 6)


def find(old: Run, new: Run, factor: float) -> Regressions:
    """An error is worse if it is more than `factor` times what it was."""
    before, after = _by_point(old), _by_point(new)
    found = Regressions(environment=_environment_changes(old, new))
    grown: list[tuple[float, Report, str]] = []
    for point in sorted(before.keys() | after.keys()):
        was, now = before.get(point), after.get(point)
        ran, runs = (_SEVERITY[report.status] if report else 0 for report in (was, now))
        found.compared += bool(ran and runs)
        found.added += bool(runs and not ran)
        if was and ran and not runs:
            why = f"now {now.status}: {now.reason}" if now else "not in the new report"
            found.vanished.append((was, why))
        elif now and runs == 2 and ran < 2:
            found.new_failures.append((now, sentence_of(now)))
        elif ran == 2:
            found.fixed += runs == 1
            found.still_failing += runs == 2
        elif was and now and ran and (growth := _growth(was, now, factor)):
            grown.append((growth[0], now, growth[1]))
    found.less_accurate = [change[1:] for change in sorted(grown, key=lambda change: -change[0])]
    return found


def _by_point(run: Run) -> dict[Point, Report]:
    """The worst report of each point: merged runs may have several."""
    reports = defaultdict(list)
    for report in run.reports:
        reports[point_of(report)].append(report)
    return {
        point: max(same, key=lambda r: (_SEVERITY[r.status], r.accuracy.max_ulp))
        for point, same in reports.items()
    }


def _growth(was: Report, now: Report, factor: float) -> tuple[float, str] | None:
    old, new = was.accuracy, now.accuracy
    if new.max_ulp > factor * old.max_ulp and new.max_ulp - old.max_ulp >= _LEAST_ULP:
        text = f"largest error {amount(old.max_ulp)} -> {amount(new.max_ulp)} ULP"
        return new.max_ulp / max(old.max_ulp, _LEAST_ULP), text
    # Near a zero, one element's ULP can hide all others. The budget weighs them fairly.
    same_tolerance = (old.abs_error, old.rel_error) == (new.abs_error, new.rel_error)
    before, after = old.budget_used, new.budget_used
    if same_tolerance and after > factor * before and after - before >= _LEAST_SHARE:
        return (
            after / before if before else inf,
            f"budget used {percent(before)} -> {percent(after)}",
        )
    return None


def _environment_changes(old: Run, new: Run) -> list[str]:
    before, after = (
        {"seed": str(e.seed), "platform": e.platform, **e.versions, **e.devices}
        for e in (old.environment, new.environment)
    )
    return [
        f"{name} {before.get(name, 'none')} -> {after.get(name, 'none')}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]

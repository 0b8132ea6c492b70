"""Failures with one cause, and the parameters that set them apart from the points that passed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .cells import TROUBLE, dtype_order, kernel_name
from .model import Report
from .run import point_of
from .terminal_lines import clip

_MOST_VALUES = 16  # remembered of one parameter, so that a sweep of any size takes little memory
_MOST_LISTED = 3

GroupKey = tuple[str, str, str, str]


def group_key(report: Report) -> GroupKey:
    """Equal for the failures, or the errors, of one kernel that have one cause."""
    failure = report.failure
    if failure is None:
        cause = _without_numbers(report.reason or "")
    elif failure.kind == "raised" and not failure.cause:
        cause = _without_numbers(failure.message)
    else:
        cause = failure.cause or failure.kind
    return kernel_name(report), report.place, report.status, cause


def _without_numbers(message: str) -> str:
    return re.sub(r"0x[0-9a-f]+|\d[\d., ]*", "#", message.partition("\n")[0][:200])


class _Values(defaultdict[str, set[str]]):
    """The values seen of each parameter. A set past `_MOST_VALUES` is incomplete."""

    def __init__(self) -> None:
        super().__init__(set)

    def add(self, params: dict[str, str]) -> None:
        for name, value in params.items():
            if len(seen := self[name]) <= _MOST_VALUES:
                seen.add(value)


@dataclass(slots=True)
class Group:
    example: Report  # the first in the order of points, whichever arrived first
    count: int = 0
    values: dict[tuple[str, str], _Values] = field(default_factory=dict)  # by case and dtype


class Groups:
    def __init__(self) -> None:
        self._groups: dict[GroupKey, Group] = {}
        # By kernel and place, then by case and dtype.
        self._passed: dict[tuple[str, str], dict[tuple[str, str], _Values]] = defaultdict(dict)

    def add(self, report: Report) -> None:
        if report.status == "passed":
            values = self._passed[kernel_name(report), report.place]
        elif report.status in TROUBLE:
            group = self._groups.setdefault(group_key(report), Group(report))
            group.example = min(group.example, report, key=point_of)
            group.count += 1
            values = group.values
        else:
            return
        if (key := (report.case, report.dtype)) not in values:
            values[key] = _Values()
        values[key].add(report.params)

    def largest_first(self) -> list[tuple[GroupKey, Group]]:
        return sorted(self._groups.items(), key=lambda item: (-item[1].count, item[0]))

    def pattern(self, group: Group) -> str:
        """As in "all have w = 3"; empty where nothing tells the failures from the passes."""
        if group.count < 2:
            return ""
        passed = self._passed[kernel_name(group.example), group.example.place]
        peers = [passed[key] for key in group.values if key in passed]
        traits = []
        first, *others = (group.values[key] for key in sorted(group.values))
        for name in first:
            if all(name in values for values in others):
                failing = set().union(*(values[name] for values in (first, *others)))
                passing = set().union(*(values.get(name, ()) for values in peers))
                traits.append(_trait(name, failing, passing))
        cases, dtypes = ({key[side] for key in group.values} for side in (0, 1))
        passing = {dtype for case, dtype in passed if case in cases}
        if passing - dtypes:
            traits.append(_trait("dtype", dtypes, passing - dtypes))
        return f"all have {text}" if (text := ", ".join(filter(None, traits))) else ""


def _trait(name: str, failing: set[str], passing: set[str]) -> str:
    # Several values say something only if no passing point has any of them.
    apart = len(passing) <= _MOST_VALUES and not failing & passing
    if not passing - failing or not (len(failing) == 1 or (apart and len(failing) <= _MOST_LISTED)):
        return ""
    order = dtype_order if name == "dtype" else lambda value: (len(value), value)
    return f"{name} = " + " or ".join(clip(value, 40) for value in sorted(failing, key=order))

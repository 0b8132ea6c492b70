"""The operator by place by dtype matrix: one cell adds up the reports of many points."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from ..dtype_names import NAMES
from .model import Report
from .terminal_lines import clip, place_label

TROUBLE = ("failed", "error")


@dataclass(slots=True)
class Cell:
    counts: Counter[str] = field(default_factory=Counter)  # by status
    max_abs: float = 0.0
    max_ulp: float = 0.0
    budget_used: float = 0.0

    @property
    def is_trouble(self) -> bool:
        return any(self.counts[status] for status in TROUBLE)

    def add(self, report: Report) -> None:
        self.counts[report.status] += 1
        self._raise_to(*worst_errors(report))

    def _raise_to(self, max_abs: float, max_ulp: float, budget_used: float) -> None:
        self.max_abs = max(self.max_abs, max_abs)
        self.max_ulp = max(self.max_ulp, max_ulp)
        self.budget_used = max(self.budget_used, budget_used)


def total(cells: Iterable[Cell]) -> Cell:
    whole = Cell()
    for cell in cells:
        whole.counts.update(cell.counts)
        whole._raise_to(cell.max_abs, cell.max_ulp, cell.budget_used)
    return whole


def worst_errors(report: Report) -> tuple[float, float, float]:
    """The absolute and ULP error of a failure or of ordinary data, and the budget used by any."""
    accuracy = report.accuracy
    max_abs, max_ulp, used = accuracy.max_abs, accuracy.max_ulp, accuracy.budget_used
    if accuracy.ordinary_abs is not None:
        max_abs, max_ulp = accuracy.ordinary_abs, accuracy.ordinary_ulp or 0.0
    shares = []
    for difference in report.failure.differences if report.failure else ():
        max_abs, max_ulp = max(max_abs, difference.max_abs), max(max_ulp, difference.max_ulp)
        if difference.non_finite:
            max_abs = max_ulp = inf
        shares += [abs(e.actual - e.expected) / e.allowed for e in difference.worst if e.allowed]
    # The worst elements give a figure where the accuracy has none, or an infinite one.
    if (shares := [share for share in shares if share > 1]) and not 1 < used < inf:
        used = max(shares)
    return max_abs, max_ulp, used


def kernel_name(report: Report) -> str:
    name = report.op or report.case
    return name if report.alias in ("", "def") else f"{name}/{report.alias}"


def label_of(report: Report) -> str:
    params = ", ".join([f"{name}={clip(value, 60)}" for name, value in report.params.items()])
    return f"{report.case}({params})" if params else report.case


def setting_of(report: Report) -> str:
    """Where and how a point ran."""
    alias = "" if report.alias in ("", "def") else f"alias {clip(report.alias, 30)}"
    return ", ".join(filter(None, [place_label(report.place), report.dtype, alias]))


def sentence_of(report: Report) -> str:
    """Why a point did not pass."""
    failure = report.failure
    return (failure.diagnosis or failure.message) if failure else report.reason or ""


def dtype_order(dtype: str) -> tuple[int, str]:
    return NAMES.index(dtype) if dtype in NAMES else len(NAMES), dtype

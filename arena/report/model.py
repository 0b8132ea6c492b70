"""The verdict on one kernel for one point, place and dtype, as plain data."""

from dataclasses import dataclass, field
from typing import Literal

from .difference import Difference

Status = Literal["passed", "failed", "skipped", "unsupported", "error"]
FailureKind = Literal[
    "values",
    "dtype",
    "shape",
    "attribute",
    "missing output",
    "raised",
    "unwritten",
    "old output read",
    "stray write",
    "stray read",
    "input changed",
    "result overwritten",
    "earlier calls",
    "intermittent",
    "other stream",
    "crash",
    "hang",
]


@dataclass(slots=True)
class Operand:
    name: str
    shape: tuple[int, ...]
    dtype: str
    layout: str = "dense"
    values: str = ""  # the kind of data, where Arena chose it


@dataclass(slots=True)
class Failure:
    kind: FailureKind
    message: str  # what was seen
    diagnosis: str | None = None  # the probable cause, where evidence backs one
    cause: str | None = None  # a short stable name for the diagnosis; failures group by it
    operands: list[Operand] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)
    mattered: list[str] = field(default_factory=list)  # what shrinking found
    traceback: str | None = None  # of a kernel that raised, without Arena's frames
    replay: str | None = None  # the saved file
    regression_test: str | None = None


@dataclass(slots=True)
class Coverage:
    trials: int = 0
    calls: int = 0
    elements: int = 0  # of all outputs of all trials
    unjudged: int = 0
    left_out: dict[str, int] = field(default_factory=dict)  # trials, by reason
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)  # smallest and largest tried
    layouts: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Accuracy:
    # "exact" (equal to the rounded baseline), "stated", "traced", "sampled" or "custom"
    method: str = "exact"
    method_reason: str | None = None  # why the baseline could not be traced
    abs_error: float | None = None
    rel_error: float | None = None
    max_abs: float = 0.0
    max_ulp: float = 0.0
    budget_used: float = 0.0  # the largest error as a share of what its element is allowed
    stated_over_derived: float | None = None
    by_size: list[tuple[int, float]] = field(default_factory=list)  # input elements, budget used
    by_range: list[tuple[float, float, float]] = field(default_factory=list)  # low, high, max ULP
    # The largest errors on data of ordinary size; the ULP are those of an output's largest value.
    ordinary_abs: float | None = None
    ordinary_ulp: float | None = None


@dataclass(slots=True)
class Report:
    case: str
    op: str = ""
    params: dict[str, str] = field(default_factory=dict)  # each value as its repr
    place: str = ""
    dtype: str = ""
    alias: str = ""
    seed: int = 0
    status: Status = "passed"
    reason: str | None = None  # of a skip, an unsupported point or an error
    failure: Failure | None = None
    coverage: Coverage = field(default_factory=Coverage)
    accuracy: Accuracy = field(default_factory=Accuracy)
    notes: list[str] = field(default_factory=list)
    rerun: str | None = None  # the command that runs this point again

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def __str__(self) -> str:
        from .terminal import render_text

        return render_text(self)

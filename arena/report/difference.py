"""How one tensor differs from what was expected, as plain data."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Element:
    index: tuple[int, ...]
    actual: int | float
    expected: int | float
    allowed: float | None = None  # the largest error that would have passed
    inputs: dict[str, int | float] = field(default_factory=dict)  # those at the same index


@dataclass(slots=True)
class ErrorMap:
    """Where the wrong elements lie.

    The tensor is seen as slices (all leading axes) by rows by columns (the last two axes), and cut
    into cells of `cell` elements each way; the last cell along an axis may be smaller.
    """

    extent: tuple[int, int, int]
    cell: tuple[int, int, int]
    wrong: list[list[list[int]]]  # wrong elements in each cell


@dataclass(slots=True)
class Difference:
    name: str
    shape: tuple[int, ...]
    dtype: str
    wrong: int  # elements that were not accepted
    # The largest errors of wrong elements, where both values are finite.
    max_abs: float = 0.0
    max_rel: float = 0.0  # infinite where 0 was expected
    max_ulp: float = 0.0
    non_finite: int = 0  # wrong elements where either value is NaN or infinite
    worst: list[Element] = field(default_factory=list)
    map: ErrorMap | None = None
    # Wrong elements by error: entry k counts those above 2^(k-1) and up to 2^k ULP. Entry 0
    # also has all below, and entry 64 all above. Among thousands, it is estimated from a sample.
    ulp_histogram: list[int] = field(default_factory=list)

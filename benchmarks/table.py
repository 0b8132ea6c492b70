"""What every benchmark shares: a row of results, a timer and a printer."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Wanted = Callable[[str], bool]  # whether to measure the rows of this name


@dataclass(frozen=True)
class Row:
    """One measurement of Arena beside a peer. Less is better in both."""

    work: str
    against: str
    ours: float
    theirs: float
    unit: str = "s"  # seconds and bytes ("B") are printed with a prefix; any other unit as it is
    goal: float | None = None  # the largest ours / theirs that meets it: 0.1 is "10x faster"

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def met(self) -> bool:
        return self.goal is None or self.ratio <= self.goal


def best_of(
    work: Callable[[], object],
    repeats: int = 5,
    *,
    calls: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """Seconds per call in the fastest of `repeats` batches of `calls` calls."""

    def batch() -> float:
        start = clock()
        for _ in range(calls):
            work()
        return (clock() - start) / calls

    return min(batch() for _ in range(repeats))


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


_SCALES = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "us")],
    "B": [(2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")],
}


def _amount(value: float, unit: str) -> str:
    scales = _SCALES.get(unit, [(1, unit)])
    scale, name = next((entry for entry in scales if value >= entry[0]), scales[-1])
    return f"{value / scale:.4g} {name}"


def _ratio(ratio: float) -> str:
    return f"{1 / ratio:.3g}x less" if 0 < ratio < 1 else f"{ratio:.3g}x"


def print_rows(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| Work | Against | Arena | Peer | Ratio | Goal |\n|---|---|--:|--:|--:|---|")
    for row in rows:
        goal = "" if row.goal is None else f"{_ratio(row.goal)}: {'met' if row.met else 'MISSED'}"
        amounts = _amount(row.ours, row.unit), _amount(row.theirs, row.unit)
        print(
            "|",
            " | ".join([row.work, row.against, *amounts, _ratio(row.ratio), goal]),
            "|",
            flush=True,
        )

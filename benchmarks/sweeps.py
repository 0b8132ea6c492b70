"""Whole processes: sweeps under pytest, an unrelated test run, start-up, and two workers."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .processes import PYTEST, WITHOUT_ARENA, least_cpu, run
from .table import Row, Wanted

_KERNEL = """
import numpy as np

def scale(x, *, factor):
    return x * np.float32(factor)

ROWS, FACTORS = range(1, 11), [1 + i / 1024 for i in range({points} // 10)]
"""
_WITH_ARENA = """
import arena

arena.kernel("times")(scale)

class Times(arena.TestCase):
    rows: int = arena.sweep(*ROWS)
    factor: float = arena.sweep(*FACTORS)

    def prepare_data(self, scope):
        scope["x"] = self.uniform((self.rows, 24), -1, 1)

    def prepare_op_desc(self):
        return arena.OpDesc(
            type="times", inputs={"X": "x"}, outputs={"Out": "out"}, attrs={"factor": self.factor}
        )

    def run_baseline(self, scope):
        scope["out"] = scope["x"] * self.factor
"""
_BY_HAND = """
import pytest

@pytest.mark.parametrize("factor", FACTORS)
@pytest.mark.parametrize("rows", ROWS)
def test_times(rows, factor):
    x = np.random.default_rng(rows).uniform(-1, 1, (rows, 24)).astype(np.float32)
    np.testing.assert_allclose(scale(x, factor=factor), x.astype(np.float64) * factor, atol=2e-5)
"""
_BARE = """
import pytest

@pytest.mark.parametrize("i", range({points}))
def test_nothing(i):
    pass
"""


def _write(folder: str, points: int) -> None:
    kernel = _KERNEL.format(points=points)
    Path(folder, "test_arena.py").write_text(kernel + _WITH_ARENA)
    Path(folder, "test_hand.py").write_text(kernel + _BY_HAND)
    Path(folder, "test_bare.py").write_text(_BARE.format(points=points))


def sweep_rows(folder: str, points: int = 10_000, repeats: int = 3) -> Iterator[Row]:
    _write(folder, points)
    by_point = (*PYTEST, "test_arena.py")
    commands = by_point, (*by_point, "--arena-items=case"), (*WITHOUT_ARENA, "test_hand.py")
    each, whole, by_hand = least_cpu(folder, repeats, *commands)
    peer = "parametrize and assert_allclose"
    yield Row(f"{points:,} points, an item per point", peer, each, by_hand, goal=1.5)
    yield Row(f"{points:,} points, an item per case", peer, whole, by_hand, goal=0.5)


def memory_rows(folder: str, points: int = 100_000) -> Iterator[Row]:
    _write(folder, points)
    ours = run(folder, *PYTEST, "test_arena.py").memory
    bare = run(folder, *WITHOUT_ARENA, "test_bare.py").memory
    yield Row(f"Memory of {points:,} points", "as many empty tests", ours, bare, "B", goal=1.5)


def overhead_rows(folder: str) -> Iterator[Row]:
    for points in (10, 2000):
        _write(folder, points)
        commands = (*PYTEST, "test_bare.py"), (*WITHOUT_ARENA, "test_bare.py")
        ours, bare = least_cpu(folder, 7, *commands)
        yield Row(f"{points:,} unrelated tests", "without the plugin", ours, bare, goal=1.05)


def start_rows(folder: str) -> Iterator[Row]:
    imports = ("-c", "import numpy, pydantic, rich.console")
    for word in ("list", "--help"):
        ours, theirs = least_cpu(folder, 7, ("-m", "arena", word), imports)
        yield Row(f"arena {word}", imports[1], ours, theirs, goal=1.5)

    def first_list() -> float:
        shutil.rmtree(f"{folder}/cache", ignore_errors=True)
        return run(folder, "-m", "arena", "list").cpu

    rounds = [(first_list(), run(folder, *imports).cpu) for _ in range(7)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    yield Row("arena list, the first after an install", imports[1], ours, theirs, goal=1.5)


def worker_rows(folder: str) -> Iterator[Row]:
    catalogue = ("-m", "arena", "run", "--arena-place=cpu", "--arena-effort=quick")
    run(folder, *catalogue, "--arena-dtype=float16")  # or the first to run compiles for both
    rounds = [[run(folder, *catalogue, "-n", count).wall for count in "21"] for _ in range(2)]
    two, one = map(min, zip(*rounds, strict=True))
    yield Row("The catalogue on cpu, quick, -n 2", "one worker", two, one, goal=1 / 1.7)


def rows(wanted: Wanted) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        list(sweep_rows(folder, 10, 1))  # compiles the modules
        for part in (sweep_rows, memory_rows, overhead_rows, start_rows, worker_rows):
            if wanted(part.__name__):
                yield from part(folder)

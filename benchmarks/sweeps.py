"""Whole processes: sweeps under pytest, an unrelated test run, start-up, and two workers."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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
_PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
_WITHOUT_ARENA = (*_PYTEST, "-p", "no:arena")


class Cost(NamedTuple):
    cpu: float
    wall: float
    memory: int


def _run(folder: str, *words: str) -> Cost:
    # Plugins that happen to be installed would add their own time to both sides.
    plugins = ["-p", "xdist"] + ["-p", "arena"] * ("no:arena" not in words)
    environment = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": " ".join(plugins),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{folder}/bytecode",
        "XDG_CACHE_HOME": folder,
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - start, usage.ru_maxrss * 1024)


def _least_cpu(folder: str, repeats: int, *commands: tuple[str, ...]) -> list[float]:
    """The commands take turns, so that a busy spell slows all of them."""
    rounds = [[_run(folder, *words).cpu for words in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _write(folder: str, points: int) -> None:
    kernel = _KERNEL.format(points=points)
    Path(folder, "test_arena.py").write_text(kernel + _WITH_ARENA)
    Path(folder, "test_hand.py").write_text(kernel + _BY_HAND)
    Path(folder, "test_bare.py").write_text(_BARE.format(points=points))


def sweep_rows(folder: str, points: int = 10_000, repeats: int = 3) -> Iterator[Row]:
    _write(folder, points)
    by_point = (*_PYTEST, "test_arena.py")
    commands = by_point, (*by_point, "--arena-items=case"), (*_WITHOUT_ARENA, "test_hand.py")
    each, whole, by_hand = _least_cpu(folder, repeats, *commands)
    peer = "parametrize and assert_allclose"
    yield Row(f"{points:,} points, an item per point", peer, each, by_hand, goal=1.5)
    yield Row(f"{points:,} points, an item per case", peer, whole, by_hand, goal=0.5)


def memory_rows(folder: str, points: int = 100_000) -> Iterator[Row]:
    _write(folder, points)
    ours = _run(folder, *_PYTEST, "test_arena.py").memory
    bare = _run(folder, *_WITHOUT_ARENA, "test_bare.py").memory
    yield Row(f"Memory of {points:,} points", "as many empty tests", ours, bare, "B", goal=1.5)


def overhead_rows(folder: str) -> Iterator[Row]:
    for points in (10, 2000):
        _write(folder, points)
        commands = (*_PYTEST, "test_bare.py"), (*_WITHOUT_ARENA, "test_bare.py")
        ours, bare = _least_cpu(folder, 7, *commands)
        yield Row(f"{points:,} unrelated tests", "without the plugin", ours, bare, goal=1.05)
    imports = ("-c", "import numpy, pydantic, rich.console")
    for word in ("list", "--help"):
        ours, theirs = _least_cpu(folder, 7, ("-m", "arena", word), imports)
        yield Row(f"arena {word}", imports[1], ours, theirs, goal=1.5)


def worker_rows(folder: str) -> Iterator[Row]:
    catalogue = ("-m", "arena", "run", "--arena-place=cpu", "--arena-effort=quick")
    two, one = (_run(folder, *catalogue, "-n", count).wall for count in "21")
    yield Row("The catalogue on cpu, quick, -n 2", "one worker", two, one, goal=1 / 1.7)


def rows(wanted: Wanted) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        list(sweep_rows(folder, 10, 1))  # compiles the modules
        for part in (sweep_rows, memory_rows, overhead_rows, worker_rows):
            if wanted(part.__name__):
                yield from part(folder)

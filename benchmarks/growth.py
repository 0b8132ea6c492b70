"""Time and memory at ten times the points, the cases and the failures.

Each figure is what a process takes beyond the same command at size 1, as its start would hide any
growth. Ten times the job may take ten times as much; the goal of 12 leaves room for noise.
"""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from .processes import PYTEST, Cost, run
from .table import Row, Wanted

_GOAL = 12
_LEAST_SECONDS, _LEAST_BYTES = 0.1, 2 * 2**20  # two processes differ by this much by chance

# Made in a loop: compiling a file of thousands of classes would set the peak of memory.
_TESTS = """
import numpy as np
import arena

def times(x, *, factor):
    result = x * np.float32(factor)
    result[-1] += {error}
    return result

def make_case(op):
    arena.kernel(op)(times)

    class Times(arena.TestCase):
        factor: float = arena.sweep(*(1 + i / 1024 for i in range({points})))

        def prepare_data(self, scope):
            scope["x"] = self.uniform((5, 24), -1, 1)

        def prepare_op_desc(self):
            attrs = dict(factor=self.factor)
            return arena.OpDesc(type=op, inputs=dict(X="x"), outputs=dict(Y="y"), attrs=attrs)

        def run_baseline(self, scope):
            scope["y"] = scope["x"] * self.factor

    return Times

globals().update((f"Times{{n}}", make_case(f"times{{n}}")) for n in {numbers})
"""
_FILES = ("--arena-json=report.json", "--arena-html=report.html", "--junitxml=junit.xml")
_BY_CASE = "--arena-items=case"

Work = Callable[[str, int], Cost]


def _tests(folder: str, cases: int, points: int, error: int, *options: str) -> Cost:
    text = _TESTS.format(error=error, points=points, numbers=range(cases))
    (path := Path(folder, f"test_{cases}_{points}_{error}.py")).write_text(text)
    return run(folder, *PYTEST, path.name, *options, code=error)


def _points(folder: str, size: int, options: tuple[str, ...] = ()) -> Cost:
    return _tests(folder, 1, size, 0, *options)


def _cases(folder: str, size: int) -> Cost:
    return _tests(folder, size, 1, 0)


def _files(folder: str, size: int) -> Cost:
    home = tempfile.mkdtemp(dir=folder)  # a new one, so that no run finds bytecode
    for number in range(size):
        text = _TESTS.format(error=0, points=1, numbers=[number])
        Path(home, f"test_{number}.py").write_text(text)
    return run(folder, *PYTEST, home)


def _failures(folder: str, size: int, options: tuple[str, ...] = ()) -> Cost:
    shutil.rmtree(f"{folder}/.arena", ignore_errors=True)
    return _tests(folder, 1, size, 1, *_FILES, *options)


def _stored_failures(folder: str, size: int) -> Cost:
    if len(list(Path(folder).glob(".arena/*.replay"))) != size:
        _failures(folder, size)
    return _tests(folder, 1, size, 1, *_FILES)


def _merge(folder: str, size: int) -> Cost:
    """Shards with a failure and a seed of their own."""
    if not (sample := Path(folder, "report.json")).exists():
        _failures(folder, 1)
    shard = json.loads(sample.read_bytes())
    shard["reports"] = [report] = shard["reports"][:1]
    names = [f"shard{number}.json" for number in range(size)]
    for number, name in enumerate(names):
        shard["environment"]["seed"] = report["seed"] = number
        Path(folder, name).write_text(json.dumps(shard))
    return run(folder, "-m", "arena", "report", "merge", *names, "-o", "merged.json")


_WORK: dict[str, tuple[Work, int]] = {
    "points, an item per point": (_points, 1000),
    "points, an item per case": (partial(_points, options=(_BY_CASE,)), 3000),
    "cases and kernels in one file": (_cases, 200),
    "cases and kernels, a file for each": (_files, 100),
    "failing items, with all files": (_failures, 100),
    "failing items, stored by the run before": (_stored_failures, 100),
    "failing items on a worker": (partial(_failures, options=("-n1",)), 100),
    "failing points in one item": (partial(_failures, options=(_BY_CASE,)), 100),
    "reports merged": (_merge, 1000),
}


def _typical(work: Work, folder: str, size: int) -> Cost:
    """The median: the least of several runs would not compare with the one long run."""
    costs = [work(folder, size) for _ in range(3)]
    return Cost(*map(median, zip(*costs, strict=True)))


def rows(wanted: Wanted) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, (work, size) in _WORK.items():
            if not wanted(name):
                continue
            start, few = (_typical(work, folder, count) for count in (1, size))
            many = work(folder, 10 * size)
            title, against = f"{10 * size:,} {name}", f"{size:,}"
            times = [max(cost.cpu - start.cpu, _LEAST_SECONDS) for cost in (many, few)]
            peaks = [max(cost.memory - start.memory, _LEAST_BYTES) for cost in (many, few)]
            yield Row(f"Time of {title}", against, *times, goal=_GOAL)
            yield Row(f"Memory of {title}", against, *peaks, "B", goal=_GOAL)

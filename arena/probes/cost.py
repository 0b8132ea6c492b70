"""Caps the memory and work of a trial, whatever the operator makes of its sizes.

The cost at some sizes is extrapolated from the baseline's own at half and a quarter of them, so
nothing large ever runs to find out that it is too large.
"""

import math
import sys
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import FrameType
from typing import Any

from ..domain import LeftOut
from ..errors import UsageError
from .effort import Effort
from .probe import Probe
from .space import Space

Sizes = Mapping[str, int]
Cost = tuple[float, float]  # bytes, lines of Python
Measured = dict[tuple[tuple[str, int], ...], Cost]
_FLOOR: Cost = (2.0**15, 32.0)  # below these, a measurement is mostly noise
_SMALL = 4
_LIBRARIES = ("numpy", "scipy", "torch", "jax", "ml_dtypes", "pydantic", "arena")
# A long axis of exact values is worth a slow loop: it seldom needs a budget.
_LOOP_ALLOWANCE = 200


class CostModel:
    def __init__(
        self,
        space: Space,
        effort: Effort,
        prepare: Callable[[Probe], Callable[[], int]],
        measured: Measured,
    ) -> None:
        """`prepare(probe)()` runs the baseline, and counts the elements that go in and out."""
        self.space, self.effort, self._prepare = space, effort, prepare
        self._measured = measured
        self._estimated: dict[tuple[Any, ...], Cost] = {}

    def fit(self, probe: Probe, most: float = 1) -> tuple[Probe, float]:
        """The probe, halved until it costs at most this share of the cap, and that cost."""
        sizes = dict(probe.sizes)
        is_long = (
            max(sizes.values(), default=0) > 2**16 and "sparse integers" in probe.values.values()
        )
        while (share := self._share(sizes, _LOOP_ALLOWANCE if is_long else 1)) > most:
            smaller = self._halved(sizes, keep_tail=True)
            if smaller == sizes:
                break
            sizes = smaller
        return replace(probe, sizes=sizes), share

    def _share(self, sizes: Sizes, allowance: int) -> float:
        lengths = [max(size, 1) for name, size in sizes.items() if name[0] != "*"]
        # Products of matrices do far more work than they hold memory.
        work = math.prod(lengths) / self.effort.memory
        if work > 1 and self._halved(sizes) != sizes:
            return work
        least = _SMALL if math.prod(lengths) <= 256 and len(lengths) < 5 else 1
        rounded = {name: self._rounded(name, size, least) for name, size in sizes.items()}
        key = allowance, *rounded.items()
        if key not in self._estimated:
            self._estimated[key] = self._estimate(rounded, allowance)
        memory, steps = self._estimated[key]
        return max(work, memory / self.effort.memory, steps / self.effort.steps / allowance)

    def _rounded(self, name: str, size: int, least: int) -> int:
        """The next power of two, or one just below, so that few measurements serve all probes."""
        if name[0] == "*":
            return size
        return self.space.limit(name).nearest(2 ** math.ceil(math.log2(max(size, least) / 1.13)))

    def _halved(self, sizes: Sizes, keep_tail: bool = False) -> dict[str, int]:
        smaller = dict(sizes)
        for name, size in sizes.items():
            if (
                size > (2 if keep_tail and max(sizes.values()) <= _SMALL else _SMALL)
                and name[0] != "*"
            ):
                limit = self.space.limit(name)
                below = [choice for choice in limit.choices or () if choice < size]
                half = size // 2 | size % 2 * keep_tail
                smaller[name] = min(size, limit.nearest(max(below, default=half)))
        return smaller

    def _estimate(self, sizes: Sizes, allowance: int) -> Cost:
        half = self._halved(sizes)
        quarter = self._halved(half)
        if quarter == half:
            return self._measure(sizes)
        memory, steps = self._estimate(half, allowance)
        if memory > self.effort.memory or steps > self.effort.steps * allowance:
            return memory, steps
        near, far = self._measure(half), self._measure(quarter)
        growth = [2.0 ** round(math.log2(max(a / b, 1))) for a, b in zip(near, far, strict=True)]
        return near[0] * max(growth[0], 2), near[1] * growth[1]

    def _measure(self, sizes: Sizes) -> Cost:
        key = tuple(sizes.items())
        if key not in self._measured:
            try:
                cost = _observe(self._prepare(Probe(sizes, positive=True)))
            except (LeftOut, UsageError):
                # The trial itself will say what is wrong with these sizes, if it has them too.
                cost = 32.0 * math.prod(n for name, n in sizes.items() if name[0] != "*"), 0.0
            # Whole powers of two hide the few bytes by which library versions differ.
            memory, steps = (
                2.0 ** round(math.log2(max(value, floor)) - 0.1)
                for value, floor in zip(cost, _FLOOR, strict=True)
            )
            self._measured[key] = memory, steps
        return self._measured[key]


def _observe(run: Callable[[], int]) -> Cost:
    lines = 0

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal lines
        lines += 1
        return count

    def enter(frame: FrameType, event: str, argument: Any) -> Any:
        module = frame.f_globals.get("__name__", "")
        is_library = module.partition(".")[0] in _LIBRARIES or module in sys.stdlib_module_names
        return None if is_library and not module.startswith("arena.cases") else count

    was_tracing, tracer = tracemalloc.is_tracing(), sys.gettrace()
    tracemalloc.start()
    tracemalloc.reset_peak()
    held = tracemalloc.get_traced_memory()[0]
    sys.settrace(enter)
    try:
        elements = run()
        peak = tracemalloc.get_traced_memory()[1] - held
    finally:
        sys.settrace(tracer)
        if not was_tracing:
            tracemalloc.stop()
    # tracemalloc does not see what torch and JAX allocate.
    return float(max(peak, 12 * elements)), float(lines)

"""Reduces a failure to the plainest layout, smallest shape and simplest values that still fail."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..dtypes import is_float
from ..probes import layouts
from ..probes.probe import Probe
from ..probes.space import Space
from .lab import Lab, Outcome
from .mattered import Mattered

_LADDER = [*range(1, 18), *(2**k + 1 for k in range(5, 31))]
_ATTEMPTS = 400
_ELEMENTS = 2**24  # of all attempts together
# A smaller trial must show the same fault, but these are all ways to get wrong values.
_WRONG_VALUES = {"values", "stray read", "old output read", "unwritten"}


class Shrinker:
    def __init__(self, lab: Lab, space: Space, failure: Outcome) -> None:
        assert failure.fault
        self.lab, self.space, self.best, self.kind = lab, space, failure, failure.fault.kind
        self.mattered = Mattered()
        # A rare fault needs many calls before its absence means anything.
        showed_at_once = self.kind in _WRONG_VALUES and failure.trial.probe.calls < 2
        self.calls = 48 if self.kind == "intermittent" else 1 if showed_at_once else 3
        self._attempts, self._elements = _ATTEMPTS, _ELEMENTS
        self._first_values = failure.trial.probe.values

    def shrink(self) -> Outcome:
        for _ in range(2):
            self.mattered = Mattered()
            self._layouts()
            self._patterns()
            self._sizes()
        self._patterns()
        self._sign()
        self._elements_one_by_one()
        self._boundaries()
        return self.best

    @property
    def _probe(self) -> Probe:
        """The best trial so far, with everything that it drew spelt out."""
        source = self.best.trial.source
        given = {key: d.values for key, d in source.draws.items() if d.values is not None}
        return replace(
            source.probe, sizes=source.sizes, given=given, calls=self.calls, declared=False
        )

    def _fails(self, keep: bool = True, **changes: Any) -> bool | None:
        """Whether the changed trial still fails; None where that cannot be told."""
        if self._attempts <= 0 or self._elements <= 0:
            return None
        self._attempts -= 1
        outcome = self.lab.experiment(replace(self._probe, **changes))
        if outcome is None:
            return None
        self._elements -= sum(tensor.size for tensor in outcome.trial.tensors.values())
        if outcome.fault is None:
            return False
        kinds = {self.kind, outcome.fault.kind}
        if len(kinds) > 1 and not kinds <= _WRONG_VALUES:
            return None
        if keep:
            self.best = outcome
        return True

    def _layouts(self) -> None:
        for name, layout in list(self._probe.layouts.items()):
            rest = {key: value for key, value in self._probe.layouts.items() if key != name}
            if layout != layouts.DENSE and self._fails(layouts=rest) is False:
                # A slice is both unaligned and padded; either alone says more.
                parts = ("offset", "pitched") if layout == "sliced" else ()
                any(self._fails(layouts=rest | {name: part}) for part in parts)
                self.mattered.layouts[name] = self._probe.layouts[name]
        for name in list(self._probe.broadcast):
            others = {key: axes for key, axes in self._probe.broadcast.items() if key != name}
            if self._fails(broadcast=others) is False:
                self.mattered.broadcast.append(name)

    def _patterns(self) -> None:
        keys = list(self.space.patterns)
        self.mattered.values, self.mattered.any_values = {}, False
        if not keys:
            return
        if self._with_pattern(keys, "counting") or self._with_pattern(keys, "ones"):
            self.mattered.any_values = all(
                self._with_pattern(keys, pattern, keep=False) for pattern in ("normal", "positive")
            )
            return
        for key in keys:
            pattern = self._probe.values.get(key, "normal")
            simpler = (self._with_pattern([key], name) for name in ("ones", "counting", "normal"))
            if not any(simpler) and pattern != "normal":
                # Large values of one sign may matter for their sign alone.
                sign = pattern.removeprefix("large ")
                if sign in ("positive", "negative") and sign != pattern:
                    pattern = sign if self._with_pattern([key], sign) else pattern
                self.mattered.values[self.space.draws[key].tensor or key] = pattern

    def _sign(self) -> None:
        """A few normal values may all have one sign by chance, and that may be what matters."""
        if self.mattered.any_values or self.mattered.values:
            return
        for key in self.space.patterns:
            for bad, good in itertools.permutations(("negative", "positive")):
                fails_with = partial(self._with_pattern, [key], keep=False)
                if all(
                    fails_with(bad, salt=n) and fails_with(good, salt=n) is False for n in range(4)
                ):
                    self.mattered.values[self.space.draws[key].tensor or key] = bad

    def _with_pattern(
        self, keys: Sequence[str], pattern: str, keep: bool = True, **changes: Any
    ) -> bool | None:
        probe = self._probe
        given = {key: values for key, values in probe.given.items() if key not in keys}
        return self._fails(
            keep, values={**probe.values, **dict.fromkeys(keys, pattern)}, given=given, **changes
        )

    def _sizes(self) -> None:
        for name in self.space.ranks:
            any(self._with_sizes([name], rank) for rank in range(self._probe.sizes[name]))
        sizes = {name: size for name, size in self._probe.sizes.items() if name[0] != "*"}
        # Equal sizes go down together first, in case that they must stay equal.
        equal = [[n for n in sizes if sizes[n] == size] for size in dict.fromkeys(sizes.values())]
        singles = [[name] for name in sorted(sizes, key=sizes.__getitem__)]
        for names in [group for group in equal if len(group) > 1] + singles:
            if all(name in self._probe.sizes for name in names):
                self._smallest(names)
        for name, size in self._probe.sizes.items():
            if size == 0 and name[0] != "*":
                self._with_sizes([name], 1)

    def _smallest(self, names: list[str]) -> None:
        limit, passes = self.space.limit(names[0]), 0
        for size in dict.fromkeys(map(limit.nearest, _LADDER)):
            if size >= self._probe.sizes[names[0]] or self._with_sizes(names, size):
                break
            passes = size
        # Thresholds lie at round numbers, which spares most searches their bisection.
        while (size := self._probe.sizes[names[0]] - 1) > passes and (size + 1) % 256 <= 1:
            if not self._with_sizes(names, size):
                passes = size
        while passes < (middle := limit.nearest((passes + self._probe.sizes[names[0]]) // 2)):
            if middle >= self._probe.sizes[names[0]]:
                break
            if not self._with_sizes(names, middle):
                passes = middle

    def _with_sizes(self, names: list[str], size: int, keep: bool = True) -> bool | None:
        probe = self._probe
        sizes = {**probe.sizes, **dict.fromkeys(names, size)}
        if not all(self.space.limit(name).allows(size) for name in names):
            return None
        if names[0][0] == "*":
            sizes = {**dict.fromkeys(self.space.axes(sizes), 1), **sizes}
        verdict = self._fails(keep, sizes=sizes, given={})
        if verdict is False:
            # The first values found may show the fault where the simpler ones round it away.
            first: dict[str, Any] = {"values": self._first_values}
            others = [] if probe.values == self._first_values else [first]
            crops = () if self.mattered.any_values else self._crops(probe, sizes)
            for change in itertools.chain(others, ({"given": given} for given in crops)):
                if self._fails(keep, **{"sizes": sizes, "given": {}, **change}):
                    return True
        return verdict

    def _crops(self, probe: Probe, sizes: dict[str, int]) -> Iterator[dict[str, np.ndarray]]:
        """The failing values cut to these sizes: from the front, and around a wrong element."""
        draws = self.lab.subject.trial(replace(probe, sizes=sizes, given={})).source.draws
        assert self.best.fault
        wrong = next(iter(self.best.fault.wrong.values()), np.ones((), bool))
        spot = np.unravel_index(int(np.argmax(wrong)), wrong.shape)
        for ends in ({}, dict(zip(wrong.shape, spot, strict=True))):
            yield {
                key: _crop(values, draws[key].shape, ends, from_back=bool(ends))
                for key, values in probe.given.items()
                if key in draws and values.size
            }

    def _elements_one_by_one(self) -> None:
        if self.mattered.any_values:
            return
        for key, values in self._probe.given.items():
            if values.size > 16 or self._probe.values.get(key) in ("ones", "counting"):
                continue
            for index in np.ndindex(values.shape):
                for simpler in _simpler(values[index].item(), is_float(values.dtype)):
                    changed = self._probe.given[key].copy()
                    changed[index] = simpler
                    if self._fails(given={**self._probe.given, key: changed}):
                        break

    def _boundaries(self) -> None:
        self._attempts, self._elements = 60, _ELEMENTS
        for name, size in self._probe.sizes.items():
            limit = self.space.limit(name)
            below = max(
                (n for n in limit.choices or [size - limit.multiple_of] if n < size), default=-1
            )
            is_empty = size == 0 and name[0] != "*"
            other = limit.nearest(1) if is_empty else below
            if (other > 0 or name[0] == "*") and self._with_sizes(
                [name], other, keep=False
            ) is False:
                self.mattered.sizes[name] = size, other


def _crop(
    values: np.ndarray, shape: tuple[int, ...], spots: dict[int, Any], from_back: bool
) -> np.ndarray:
    while values.ndim > len(shape):
        values = values[min(spots.get(len(values), 0), len(values) - 1), ...]
    window: list[Any] = []
    for old, new in zip(values.shape, shape, strict=False):
        start = max(0, min(spots.get(old, old) - new + 1, old - new)) if from_back else 0
        window.append(slice(start, start + new))
    return values[(*window, ...)]


def _simpler(value: float, is_real: bool) -> list[float]:
    candidates: list[float] = [1, 0]
    if is_real and math.isfinite(value):
        candidates += [float(f"{value:.{digits}g}") for digits in (1, 2, 3)]
    return candidates[: candidates.index(value)] if value in candidates else candidates

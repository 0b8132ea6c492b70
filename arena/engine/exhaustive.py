"""Every value of a dtype, through a kernel of one input that works element by element."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from .. import dtypes
from ..compare import identical, ulp_errors
from ..domain import LeftOut
from ..errors import UsageError
from ..probes.draw import representable
from ..probes.probe import Probe
from ..probes.space import Space
from .expectation import Expectation, Score
from .fault import Fault
from .lab import Lab, Outcome
from .launch import Launch
from .tally import Tally
from .trial import ANY_VALUE, Trial

_RANGES = 16  # that the report gives the largest error for
_CHUNK = 2**19  # neighbouring float32 values: a sixteenth of the way to the next power of two
_SAMPLE_STEP = 509
_MAX_CALLS = 2**20


class EveryValue:
    def __init__(self, lab: Lab, tally: Tally, space: Space, example: Trial) -> None:
        self.lab, self.tally, self.subject = lab, tally, lab.subject
        self.key, self.draw = next(iter(space.draws.items()))
        is_unasked = self.subject.tolerance and not self.subject.options.exhaustive
        self.pattern = {self.key: ANY_VALUE if is_unasked else "every value"}
        self.example = replace(example, source=copy(example.source))
        self.example.source.probe = replace(example.probe, values=self.pattern)
        self.name, self.dtype = example.inputs[0], self.draw.dtype
        self.bits = np.dtype(f"u{self.dtype.itemsize}")
        self.count = 2 ** (8 * self.dtype.itemsize)
        self.sizes = _sizes_for(space, min(_CHUNK, self.count // _RANGES))
        self._worst: dict[int, float] = {}  # ULP, by range

    @classmethod
    def of(cls, lab: Lab, tally: Tally, space: Space, example: Trial) -> "EveryValue | None":
        """None unless the operator maps one float input to one output, element by element."""
        draws = list(space.draws.values())
        if len(draws) != 1 or example.inputs != [draws[0].tensor] or draws[0].is_custom:
            return None
        if not dtypes.is_float(draws[0].dtype) or draws[0].dtype.itemsize > 4:
            return None
        sweep = cls(lab, tally, space, example)
        return sweep if sweep._is_elementwise() else None

    def first_failure(self) -> Outcome | None:
        self.trial = self.subject.trial(Probe(self.sizes))
        tensor = self.trial.tensors[self.name]
        tensor[...] = self.example.tensors[self.name].flat[0]  # known to be in the domain
        try:
            self.launch = Launch(Expectation(self.subject, self.trial))
        except LeftOut:
            return None
        step = tensor.size
        if self.count // max(step, 1) > _MAX_CALLS:
            raise UsageError(
                f"{self.count:,} values, {step} at a time, take more calls than the limit of "
                f"{_MAX_CALLS:,}; give the input a size that Arena may choose"
            )
        counting = np.arange(step).astype(self.bits)
        for start in self._progress(range(0, self.count, step)):
            if self._misses_range(start, start + step - 1):
                continue
            values = (counting + self.bits.type(start)).view(self.dtype)
            if failure := self._run(self._allowed(values), start * _RANGES // self.count):
                return failure
        self._report()
        return None

    def _is_elementwise(self) -> bool:
        values = self.example.tensors[self.name].ravel()[:6]
        try:
            together = self._expect(values).references
            apart = [self._expect(value).references for value in np.split(values, len(values) or 1)]
        except (LeftOut, UsageError):
            return False
        results = [next(iter(outputs.values())).ravel() for outputs in (together, *apart)]
        is_plain = len(together) == 1 and len(values) > 1 and results[0].size == len(values)
        # SIMD code may round the last bit in another way for a single element.
        joined = np.concatenate(results[1:]).astype(np.float32)
        return (
            is_plain
            and joined.size == len(values)
            and identical(joined, results[0].astype(np.float32))
        )

    def _expect(self, values: np.ndarray) -> Expectation:
        rank = self.example.tensors[self.name].ndim
        row = values.reshape((1,) * (rank - 1) + (-1,))
        return Expectation(self.subject, self.example, {self.name: row})

    def _values_at(self, *positions: int) -> list[float]:
        bits = np.minimum(positions, self.count - 1).astype(self.bits)
        return dtypes.widen(bits.view(self.dtype)).tolist()

    def _misses_range(self, first: int, last: int) -> bool:
        if not self.draw.range:
            return False
        ends, (low, high) = self._values_at(first, last), self.draw.range
        return all(end < low for end in ends) or all(end > high for end in ends)

    def _allowed(self, values: np.ndarray) -> np.ndarray:
        ends = self.draw.range or ((-np.inf, np.inf) if self.draw.finite else None)
        if ends is None:
            return values
        low, high = representable(*ends, self.dtype)
        wide = dtypes.widen(values)
        return values[(wide >= low) & (wide <= high)]

    def _run(self, values: np.ndarray, bucket: int) -> Outcome | None:
        if not values.size:
            return None
        tensor = self.trial.tensors[self.name]
        full = (values if values.size == tensor.size else np.resize(values, tensor.size)).reshape(
            tensor.shape
        )
        try:
            expected = Expectation(self.subject, self.trial, {self.name: full})
            self.lab.announce(replace(self.trial, tensors={**self.trial.tensors, self.name: full}))
            self.launch.fill(tensors={self.name: full})
            self.launch.check_requirements()
            [(output, actual)] = self.launch.call().items()
            score = self._judge(full.ravel(), actual.ravel(), expected.rounded[output].ravel())
        except LeftOut:
            return self._run_halves(values, bucket)
        except Fault as fault:
            # As an ordinary trial, it can be shrunk and replayed.
            probe = Probe(self.sizes, self.pattern, given={self.key: full})
            outcome = self.lab.run(self.subject.trial(probe))
            flaky = Fault("intermittent", f"One of two calls failed: {fault.message}")
            return outcome if outcome.fault else replace(outcome, score=None, fault=flaky)
        self.tally.add(expected, score)
        self._worst[bucket] = max(self._worst.get(bucket, 0.0), score.max_ulp)
        return None

    def _run_halves(self, values: np.ndarray, bucket: int) -> Outcome | None:
        """Find where the domain ends, if it reaches either end of these ordered values."""
        if values.size > 1 and any(map(self._is_in_domain, (values[:1], values[-1:]))):
            half = values.size // 2
            return self._run(values[:half], bucket) or self._run(values[half:], bucket)
        return None

    def _is_in_domain(self, value: np.ndarray) -> bool:
        try:
            self._expect(value)
            self.launch.fill(tensors={self.name: value[0]})
            self.launch.check_requirements()
        except LeftOut:
            return False
        return True

    def _judge(self, values: np.ndarray, actual: np.ndarray, rounded: np.ndarray) -> Score:
        if actual.shape != rounded.shape:
            raise Fault("shape", "The output has the wrong shape.")
        if identical(actual, rounded):
            return Score()
        is_dense = actual.dtype == self.dtype == np.float32 and not self.subject.tolerance
        if is_dense and (score := self._judge_by_sample(values, actual, rounded)):
            return score
        differs = np.flatnonzero((actual != rounded) & ((actual == actual) | (rounded == rounded)))
        return self._judge_some(values[differs], actual[differs])[0]

    def _judge_by_sample(
        self, values: np.ndarray, actual: np.ndarray, rounded: np.ndarray
    ) -> Score | None:
        """Budgets hardly change across neighbouring values. Trace a sample of the elements that
        differ, and then only those whose error is above half the smallest budget in it."""
        if not np.isfinite([actual.min(), actual.max(), rounded.min(), rounded.max()]).all():
            return None
        distance = actual.view(np.int32) - rounded.view(np.int32)
        distance = np.abs(distance, out=distance).view(np.uint32)
        worst = distance.argmax()
        sample = np.append(np.flatnonzero(distance[::_SAMPLE_STEP]) * _SAMPLE_STEP, worst)
        score, expected = self._judge_some(values[sample], actual[sample])
        [budget] = expected.budgets.values()
        safe = float((budget.bound.ravel() / np.abs(np.spacing(rounded[sample]))).min())
        if len(sample) < 8 or budget.ends is not None or not safe < 2**20:
            return None
        if distance[worst] > safe:
            rest = np.flatnonzero(distance > safe)
            score = self._judge_some(values[rest], actual[rest])[0]
        return score

    def _judge_some(self, values: np.ndarray, actual: np.ndarray) -> tuple[Score, Expectation]:
        expected = self._expect(values)
        [(output, rounded)] = expected.rounded.items()
        score = expected.judge({output: actual.reshape(rounded.shape)})
        if score.unjudged and not self.subject.tolerance:
            errors = ulp_errors(actual.reshape(rounded.shape), rounded)
            firm = np.isfinite(errors) & (expected.budgets[output].bound < np.inf)
            score.max_ulp = float(errors.max(initial=0, where=firm))
        return score, expected

    def _progress(self, starts: range) -> Iterator[int]:
        if self.count <= 2**16:
            yield from starts
            return
        from rich.console import Console
        from rich.progress import track

        yield from track(starts, "every float32", console=Console(stderr=True), transient=True)

    def _report(self) -> None:
        report, width = self.tally.report, self.count // _RANGES
        largest = dtypes.format_of(self.dtype).largest
        for bucket, ulp in self._worst.items():
            first, last = self._values_at(bucket * width, (bucket + 1) * width - 1)
            low, high = sorted(
                (first, last if abs(last) <= largest else np.copysign(largest, first))
            )
            report.accuracy.by_range.append((float(low), float(high), float(ulp)))
        report.accuracy.by_range.sort()
        report.coverage.values.append(f"every {dtypes.name_of(self.dtype)}")


def _sizes_for(space: Space, elements: int) -> dict[str, int]:
    """Sizes at which the input has about this many elements, as far as its limits allow."""
    sizes = {name: space.limit(name).nearest(1) for name in space.ranks}
    for axis in reversed(space.axes(sizes)):
        sizes[axis] = space.limit(axis).nearest(elements)
        elements = max(1, elements // max(sizes[axis], 1))
    return sizes

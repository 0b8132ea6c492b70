"""Other valid inputs and attribute values, on which a version may show that it is wrong.

A version that no witness exposes is the same function as the baseline, and no blind spot.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from .. import dtypes
from ..domain import LeftOut
from ..engine.expectation import Expectation
from ..errors import UsageError
from ..report.terminal_lines import clip
from .attributes import attribute_fields, other_values
from .suite import Suite, Tensors
from .versions import Version

# The centre and spread of the data. Some have one sign, for operators with a narrow domain.
_STYLES = ((0.0, 1.0), (0.0, 1.0), (0.0, 4.0), (0.0, 0.003), (1.0, 0.25), (-1.0, 0.25), (8.0, 1.0))
_ENOUGH = 200  # elements of all rounds; a tiny tensor needs many to meet each of its cases


@dataclass(frozen=True, slots=True)
class Witness:
    expected: Expectation  # with a derived budget, whatever the case states
    remedy: str | None = None  # where it is not other data that makes the difference
    is_new_point: bool = False

    def exposes(self, version: Version) -> bool:
        try:
            outputs = version.outputs(self.expected)
        except (LeftOut, UsageError):
            return False  # a crash is no quiet wrong answer
        if outputs is None:
            return False
        references = self.expected.references
        if version.kind == "zero output":  # however generous the case's own judge is
            return any(
                not outputs[n].any() and (abs(r) > 1e-3).any() for n, r in references.items()
            )
        return not replace(version, outputs=lambda _: outputs).passes(self.expected)


def witnesses(suite: Suite) -> Iterator[Witness]:
    """From the smallest change to the case to the largest."""
    for sample in suite.samples:
        if tolerance := sample.subject.tolerance:
            stated = (
                f"abs_error={tolerance[0]:g}" if tolerance[0] else f"rel_error={tolerance[1]:g}"
            )
            remedy = f"{stated} is loose enough to let it through. Leave it out, to get a derived "
            yield Witness(_derived(sample), remedy + "budget, or add a point without it.")
    yield from map(Witness, other_data(suite))
    tried = set()
    for sample in suite.samples:
        case = sample.trial.case
        for name in attribute_fields(sample):
            for value in other_values(case, name):
                if (key := (id(case), name, repr(value))) in tried:
                    continue
                tried.add(key)
                remedy = f"Add a point with another {name}, such as {name}={clip(repr(value), 40)}."
                with suppress(LeftOut, UsageError):
                    point = type(case)(**case.parameters() | {name: value})
                    subject = sample.subject.at(point)
                    other = _derived(Expectation(subject, subject.trial(sample.trial.probe)))
                    if _is_finite(other):
                        yield Witness(other, remedy, is_new_point=True)


def other_data(suite: Suite) -> Iterator[Expectation]:
    """The sampled trials with independent random values, where the baseline has an answer."""
    rng = np.random.default_rng(suite.seed)
    elements = sum(t.size for sample in suite.samples for t in sample.trial.tensors.values())
    for _ in range(min(1 + _ENOUGH // max(elements, 1), 8)):
        for turn, style in enumerate(_STYLES):
            for sample in suite.samples:
                with suppress(LeftOut, UsageError):
                    other = _derived(sample, _redrawn(sample, rng, *style, indices=turn % 2 == 1))
                    if _is_finite(other):
                        yield other


def _derived(sample: Expectation, tensors: Tensors | None = None) -> Expectation:
    trial = replace(sample.trial, tensors=sample.trial.tensors | (tensors or {}))
    return Expectation(replace(sample.subject, tolerance=None), trial)


def _is_finite(expected: Expectation) -> bool:
    return all(np.isfinite(reference).all() for reference in expected.references.values())


def _redrawn(
    sample: Expectation, rng: np.random.Generator, centre: float, spread: float, *, indices: bool
) -> Tensors:
    tensors = {}
    values: np.ndarray
    for name in sample.trial.inputs:
        tensor = sample.trial.tensors[name]
        if dtypes.is_float(tensor.dtype):
            values = rng.normal(centre, spread, tensor.shape)
        elif tensor.dtype == bool:
            values = rng.random(tensor.shape) < 0.5
        elif tensor.dtype == sample.subject.dtype:
            values = 10 * rng.normal(centre, spread, tensor.shape)
            values = np.clip(values, np.iinfo(tensor.dtype).min, 127)
        elif indices and tensor.size:
            # They may be indices or lengths, which are valid only within the ends that they have.
            values = rng.integers(tensor.min(), tensor.max(), tensor.shape, tensor.dtype, True)
        else:
            continue
        tensors[name] = dtypes.narrow(np.asarray(values), tensor.dtype)
    return tensors

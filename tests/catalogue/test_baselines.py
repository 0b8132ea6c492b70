"""Every bundled baseline agrees with an independent reference, in float64.

Each tests/references_*.py has a `REFERENCES` dict: operator -> function(*tensors, **attrs).
"""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from bundled_cases import cases_of

import arena
from arena import discovery, dtypes
from arena.domain import LeftOut
from arena.engine.baseline import Baseline
from arena.op_desc import by_slot
from arena.probes.probe import Probe

REFERENCES = {
    op: reference
    for path in sorted(Path(__file__).parents[1].glob("references_*.py"))
    for op, reference in import_module(path.stem).REFERENCES.items()
}
OPS = [
    module.path.stem
    for module in discovery.modules("arena.cases")
    if module.name.startswith("arena.cases.") and not module.path.stem.startswith("_")
]
POINTS_PER_CASE = 12


def points_of(op):
    for case in cases_of(op):
        points = list(case.all_points())
        yield from points[:: len(points) // POINTS_PER_CASE + 1]


def trials_of(point):
    """The declared trial, then one with ties and one with values far from 0."""
    dtype = (point.settings().dtypes or ["float32"])[0]
    subject = arena.Arena(point, "cpu", dtype=dtype).subject()
    declared = subject.trial(Probe(declared=True))
    yield Baseline(subject, declared)
    for pattern in ("halves", "wide") if declared.source.draws else ():
        probe = Probe(values=dict.fromkeys(declared.source.draws, pattern), salt=1)
        yield Baseline(subject, subject.trial(probe))


def compare(baseline, reference):
    actual, trial = list(baseline.evaluate().values()), baseline.trial
    inputs = by_slot(trial.op.inputs, lambda n: torch.from_numpy(dtypes.widen(trial.tensors[n])))
    expected = reference(*inputs, **trial.op.attrs)
    expected = expected if isinstance(expected, tuple | list) else [expected]
    for ours, theirs in zip(actual, expected, strict=True):
        theirs = theirs.detach().double().numpy()
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours.astype(float), theirs, rtol=1e-9, atol=1e-11)


def test_every_operator_has_a_reference_and_every_reference_an_operator():
    assert sorted(REFERENCES) == sorted(OPS)


@pytest.mark.parametrize("op", OPS)
def test_baseline_agrees_with_its_reference(op):
    compared = 0
    for point in points_of(op):
        for baseline in trials_of(point):
            assert baseline.trial.op.type == op, "a case's file is named after its operator"
            try:
                compare(baseline, REFERENCES[op])
            except LeftOut:
                continue
            compared += 1
    assert compared


def test_a_reference_that_differs_slightly_is_noticed():
    baseline = next(trials_of(next(points_of("gelu"))))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        compare(baseline, lambda x, approximate: REFERENCES["gelu"](x, approximate=not approximate))

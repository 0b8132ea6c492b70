"""The kernel that a user writes first passes the catalogue's case, and its wrong twin does not."""

from importlib import import_module

import numpy as np
import pytest

import arena
from arena.catalogue import cases_in
from arena.engine.verdict import decide
from arena.kernels import Declaration, Kernel


def run(op, kernel):
    case = next(cases_in(import_module(f"arena.cases.{op}")))
    tester = arena.Arena(next(case.all_points()), "cpu")
    return decide(tester.subject(Kernel(kernel, op, "cpu", "def", Declaration())))


def softmax(x, *, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("softmax", softmax),
        ("relu_grad", lambda x, out, upstream: upstream * (x > 0)),
        ("relu_grad", lambda x, out, upstream: np.where(out > 0, upstream, 0)),
        ("mean_grad", lambda x, upstream: np.full_like(x, upstream[0] * (1 / x.size))),
    ],
)
def test_it_passes(op, kernel):
    assert run(op, kernel).passed


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("softmax", lambda x, *, axis: np.exp(x) / np.exp(x).sum(axis, keepdims=True)),
        ("relu_grad", lambda x, out, upstream: upstream * (x >= 0)),
    ],
)
def test_its_wrong_twin_fails(op, kernel):
    with pytest.raises(arena.PrecisionError):
        run(op, kernel)

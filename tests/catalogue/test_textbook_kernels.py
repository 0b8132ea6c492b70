"""The kernel that a user writes first passes the catalogue's case, and its wrong twin does not."""

import numpy as np
import pytest
from bundled_cases import cases_of, check_points

import arena


def run(op, kernel):
    check_points(op, kernel, [next(cases_of(op)[0].all_points())], effort="default")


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
    run(op, kernel)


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

"""What `arena diff` says about two tensors, with no kernel to experiment on."""

import numpy as np
import pytest

from arena.compare.tolerance import Tolerance
from arena.dumps.patterns import find_pattern

X, OTHER = np.random.default_rng(0).standard_normal((2, 16, 37)).astype(np.float32)


def cause_of(actual, expected):
    found = find_pattern("x", actual, expected, Tolerance(1e-5, 1e-6, equal_nan=True))
    return found and found.sentence


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrow_format_is_named(dtype):
    assert f"through {dtype}." in cause_of(X.astype(dtype).astype(np.float32), X)


@pytest.mark.parametrize(
    "actual", [OTHER, OTHER * 1e-4, OTHER + 500, OTHER.astype(np.float16).astype(np.float32)]
)
def test_nothing_is_said_about_unrelated_data(actual):
    assert cause_of(actual, X) is None

"""Values and tolerances on which a comparator is likely to slip."""

import numpy as np

from arena.dtypes import format_of, is_float

TOLERANCES = [
    (0, 0),
    (1e-5, 1.3e-6),
    (1e-5, 1e-3),
    (1e-5, 1.6e-2),
    (1, 0),
    (0, 0.5),
    (0, 1),
    (0.25, 0.125),
    (0, 1e-40),
    (5e-324, 3),
    (1e300, 0),
    (1e38, 1e10),
]


def awkward_pair(rng, dtype, size=240):
    """Any bit patterns, and the edges of the dtype, a few steps apart."""
    if dtype.kind == "b":
        return rng.random(size) < 0.5, rng.random(size) < 0.5
    bits = np.dtype(f"u{dtype.itemsize}")
    expected = rng.integers(0, np.iinfo(bits).max, size, bits, endpoint=True)
    if is_float(dtype):
        form = format_of(dtype)
        edges = [0, -0.0, 1, 2, -4, np.inf, -np.inf, np.nan, form.largest, form.smallest_normal]
        expected[:80] = np.array(rng.choice(edges, 80)).astype(dtype).view(bits)
    else:
        limits = np.iinfo(dtype)
        expected[:80] = rng.choice(np.array([0, 1, 2, 8, limits.min, limits.max], dtype), 80)
    expected = rng.permutation(expected)
    steps = rng.integers(-3, 4, size) * rng.choice([0, 1, 1, 4, 2**20], size)
    actual = expected + steps.astype(bits)
    actual[::17] = rng.permutation(expected)[::17]
    return actual.view(dtype), expected.view(dtype)

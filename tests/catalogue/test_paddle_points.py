"""Paddle-Lite's points are all here, and the cases beside them see what those points cannot."""

import itertools

import numpy as np
import pytest
from bundled_cases import cases_of, check_points

import arena
from arena.probes.probe import Probe

ARITHMETIC = {"add": np.add, "mul": np.multiply, "max": np.maximum, "div": np.divide}
ELEMENTWISE = [f"elementwise_{name}" for name in ARITHMETIC]
FUSED = [f"fusion_{op}_activation" for op in ELEMENTWISE]
MEAN_SHAPES = [(5,), (4, 5), (3, 4, 5), (2, 3, 4, 5)]


def points(op, *, original):
    chosen = [case for case in cases_of(op) if case.__name__.startswith("Paddle") == original]
    return [point for case in chosen for point in case.all_points()]


def data(point):
    return arena.Arena(point, "cpu").subject().trial(Probe(declared=True)).tensors


def product(*values):
    return list(itertools.product(*values))


SWEEPS = {
    "mean": product(MEAN_SHAPES),
    "mean_grad": product(MEAN_SHAPES),
    "expand": product([(3, 2, 4)], [(2, 3, 1), (2, 2, 2), (3, 1, 2)])
    + product([(2, 3, 2, 4)], [(2, 3, 1, 4), (2, 2, 2, 2), (3, 1, 2, 1)]),
    **{op: product([(1, 2, 3, 4)], [-1, 0, 1, 3]) for op in ELEMENTWISE + FUSED},
    "dropout": product(
        *([1, 3, 4], [1, 3, 4, 256], [1, 3, 4, 6], [1, 3, 4, 6]),
        *([0.2, 0.8], ["downgrade_in_infer", "upscale_in_train"]),
    ),
    **{op: product([2, 1], [2, 9], [2, 1], [2, 10]) for op in ("square", "relu", "tanh")},
}


@pytest.mark.parametrize("op", SWEEPS)
def test_every_original_point_is_kept_with_its_tolerance(op):
    kept = points(op, original=True)
    assert [tuple(point.parameters().values()) for point in kept] == SWEEPS[op]
    settings = kept[0].settings()
    assert settings.dtypes == ("float32", "float16", "bfloat16")
    if op in ("square", "relu", "tanh"):
        assert (settings.delta, settings.max_grad_delta) == (1e-3, 5e-3)
    else:
        assert settings.abs_error == {"float32": 1e-5 if op == "dropout" else 2e-5}


def test_the_original_data_is_kept():
    steps = np.arange(24).reshape(1, 2, 3, 4)
    for op in ELEMENTWISE + FUSED:
        tensors = data(points(op, original=True)[0])
        assert np.array_equal(tensors["X"], np.float32(1.1 * steps))
        assert np.array_equal(tensors["Y"], np.float32(1.1 * (steps + ("div" in op))))
    assert data(points("dropout", original=True)[-1])["X"].max() == 36863
    for point in points("relu", original=True):
        x = data(point)["X"]
        assert -1 < x.min() < 0 < x.max() < 1


def passes(op, kernel, chosen):
    try:
        check_points(op, kernel, chosen)
    except arena.PrecisionError:
        return False
    return True


def binary_kernel(op, fault):
    combine = next(function for name, function in ARITHMETIC.items() if f"_{name}" in op)

    def kernel(x, y, *, axis, act_type=None):
        if axis != -1 and fault != "axis ignored":
            y = y.reshape(y.shape + (1,) * (x.ndim - axis - y.ndim))
        if fault == "no broadcasting":
            y = np.resize(y, np.broadcast_shapes(x.shape, y.shape))
        x, y = np.broadcast_arrays(x, y)
        out = combine(y if fault == "X never read" else x, x if fault == "Y never read" else y)
        return np.maximum(out, 0) if act_type and fault != "relu skipped" else out

    return kernel


@pytest.mark.parametrize(
    ("op", "fault"),
    product(ELEMENTWISE + FUSED, ["axis ignored", "no broadcasting"])
    + product(
        [op for op in ELEMENTWISE + FUSED if "div" not in op], ["X never read", "Y never read"]
    )
    + product(FUSED, ["relu skipped"]),
)
def test_a_wrong_kernel_passes_the_original_points_and_fails_ours(op, fault):
    kernel = binary_kernel(op, fault)
    assert passes(op, kernel, points(op, original=True))
    assert not passes(op, kernel, points(op, original=False))


@pytest.mark.parametrize("op", ["elementwise_max", "fusion_elementwise_div_activation"])
def test_the_same_kernel_without_a_fault_passes_ours(op):
    assert passes(op, binary_kernel(op, None), points(op, original=False))


SLOPES = {
    "square_grad": lambda x, out: 2 * x,
    "relu_grad": lambda x, out: (x > 0).astype(x.dtype),
    "tanh_grad": lambda x, out: 1 - out * out,
    "mean_grad": lambda x: np.full_like(x, 1 / x.size),
}


@pytest.mark.parametrize("op", SLOPES)
def test_a_gradient_that_ignores_its_upstream_fails(op):
    def kernel(*tensors):
        return SLOPES[op](*tensors[:-1])

    ours = points(op, original=False)
    # With the original's upstream gradient, all ones, it cannot be told from the right kernel.
    *inputs, upstream = data(ours[0]).values()
    arena.assert_close(kernel(*inputs, None), np.float32(ours[0].baseline(*inputs, upstream**0)))
    assert not passes(op, kernel, ours)


@pytest.mark.parametrize(
    ("keep", "is_right"),
    [(lambda p: 1 - np.float32(p), True), (lambda p: np.float32(1 - p), False)],
)
def test_dropout_takes_one_minus_p_in_float32(keep, is_right):
    def kernel(x, *, dropout_prob, dropout_implementation):
        return x * keep(dropout_prob) if dropout_implementation == "downgrade_in_infer" else x + 0

    assert passes("dropout", kernel, points("dropout", original=True)[-4:]) == is_right

"""`Arena.test_grad`, against the forward kernel's finite differences and against the baseline."""

from itertools import count

import numpy as np
import pytest

import arena
from arena import registry

_names = (f"differentiated_{i}" for i in count())
MIXED = np.random.default_rng(0).uniform(-1, 1, (6, 10))


@pytest.fixture(autouse=True)
def _forget_kernels():
    yield
    for key in [key for key in registry._KERNELS if key[0].startswith("differentiated_")]:
        del registry._KERNELS[key]


def tester(forward, backward, data=MIXED, baseline=None, alias="def", **options):
    name = next(_names)
    if forward:
        arena.kernel(name)(forward)
    arena.kernel(f"{name}_grad", alias=alias)(backward)

    class Case(arena.TestCase):
        def prepare_data(self, scope):
            scope["x"] = data

        def prepare_op_desc(self):
            return arena.OpDesc(type=name, inputs={"X": "x"}, outputs={"Out": "out"})

        def run_baseline(self, scope):
            scope["out"] = (baseline or forward)(scope["x"])

    return arena.Arena(Case(), "cpu", alias=alias, **options)


tester.__test__ = False


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def relu(x):
    return np.maximum(x, 0)


def scaled(backward, factor):
    return lambda x, y, dy: backward(x, y, dy) * x.dtype.type(factor)


PAIRS = {
    "square": (lambda x: x * x, lambda x, y, dy: 2 * x * dy),
    "cube": (lambda x: x * x * x, lambda x, y, dy: 3 * x * x * dy),
    "relu": (relu, lambda x, y, dy: dy * (y > 0)),
    "tanh": (lambda x: np.tanh(x), lambda x, y, dy: dy * (1 - y * y)),
    "softmax": (softmax, lambda x, y, dy: y * (dy - (y * dy).sum(-1, keepdims=True))),
    "mean": (lambda x: x.mean().reshape(1), lambda x, y, dy: np.full_like(x, dy[0] / x.size)),
    "max": (
        lambda x: x.max(-1),
        lambda x, y, dy: dy[:, None] * (np.arange(10) == x.argmax(-1)[:, None]),
    ),
}
AWKWARD = {
    "within delta of zero": np.resize([0, 1e-4, -1e-4, 4e-4, -9e-4, 1e-3, 1e-9, 0.5], MIXED.shape),
    "ties": np.rint(MIXED * 2),
    "large": MIXED * 30,
    "offset": MIXED + 100,
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", PAIRS)
def test_finite_differences_pass_a_right_kernel_on_any_data(name, dtype):
    # Around 100, float32 cannot show what one step does to a mean of 60 values.
    swallowed = "offset" if (name, dtype) == ("mean", "float32") else None
    for data in [MIXED, *(data for kind, data in AWKWARD.items() if kind != swallowed)]:
        assert tester(*PAIRS[name], data, dtype=dtype).test_grad(1e-3, 5e-3).passed


@pytest.mark.parametrize("name", PAIRS)
def test_finite_differences_fail_a_wrong_kernel(name):
    forward, backward = PAIRS[name]
    factor = 1.1 if name == "mean" else 1.02  # one element moves a mean by little above its noise
    for wrong in (scaled(backward, factor), lambda x, y, dy: backward(x, y, np.ones_like(dy))):
        with pytest.raises(arena.PrecisionError):
            tester(forward, wrong).test_grad(delta=1e-3, max_grad_delta=5e-3)


def test_max_grad_delta_decides():
    forward, backward = PAIRS["tanh"]
    off = tester(forward, scaled(backward, 1.02))
    assert off.test_grad(1e-3, 3e-2).passed and off.test_grad(max_grad_delta=3e-2).passed
    slightly_off = tester(forward, scaled(backward, 1.001), abs_error=0.1)
    assert slightly_off.test_grad(1e-3).passed
    with pytest.raises(arena.PrecisionError):
        slightly_off.test_grad()


def test_the_reference_is_the_forward_kernel_with_delta_and_the_baseline_without():
    doubled = tester(lambda x: 2 * x, lambda x, dy: 2 * dy, baseline=lambda x: 3 * x)
    assert doubled.test_grad(1e-3, 5e-3).passed
    with pytest.raises(arena.PrecisionError):
        doubled.test_grad()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrow_dtype_is_checked_against_the_baseline(dtype):
    forward, any_dtype = PAIRS["tanh"]

    def backward(x, y, dy):  # early versions of ml_dtypes widen bfloat16 beside a Python number
        return any_dtype(x, y, dy).astype(x.dtype)

    assert "too coarse" in tester(forward, backward, dtype=dtype).test_grad(1e-3, 5e-3).notes[-1]
    with pytest.raises(arena.PrecisionError):
        tester(forward, scaled(backward, 1.1), dtype=dtype).test_grad(1e-3, 5e-3)


def test_the_default_forward_kernel_serves_an_alias_without_one():
    assert tester(*PAIRS["tanh"], alias="mine").test_grad(1e-3, 5e-3).alias == "mine"


def test_no_forward_kernel_is_needed_without_delta():
    assert tester(None, PAIRS["tanh"][1], baseline=np.tanh).test_grad().passed


def test_an_elementwise_kernel_is_moved_all_at_once():
    calls = []
    tester(lambda x: calls.append(x) or relu(x), PAIRS["relu"][1], baseline=relu).test_grad(1e-3)
    assert len(calls) < MIXED.size / 2


def test_a_forward_kernel_that_raises_has_failed():
    with pytest.raises(arena.PrecisionError, match="forward pass") as caught:
        tester(lambda x: 1 // 0, PAIRS["tanh"][1], baseline=np.tanh).test_grad(1e-3)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_step_that_the_values_swallow_gives_no_pass():
    with pytest.raises(arena.UsageError, match="judged next to nothing"):
        tester(lambda x: x * x, lambda x, dy: dy, MIXED + 1e6).test_grad(1e-3)


@pytest.mark.parametrize("limits", [(0, 1e-3), (-1e-3, None), (1e-3, float("nan"))])
def test_a_bad_limit_is_a_usage_error(limits):
    with pytest.raises(arena.UsageError, match="delta"):
        tester(*PAIRS["tanh"]).test_grad(*limits)

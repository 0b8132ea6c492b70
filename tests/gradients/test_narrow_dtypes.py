"""In float16 and bfloat16, a kernel may work from rounded values, but may not be off by more."""

import re

import gradient_operators
import ml_dtypes
import numpy as np
import pytest
import torch
from gradient_operators import ROWS, backward_of, softmax

import arena

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BFLOAT16 = ml_dtypes.bfloat16
LIBRARIES = ["numpy", "torch"]
OPERATORS = gradient_operators.OPERATORS | {
    "sharp_softmax": (lambda x: softmax(4 * x), lambda x: (4 * x).softmax(-1), ROWS)
}
ATTENTION = OPERATORS["attention"][1]


@pytest.fixture(autouse=True)
def _no_diagnosis(monkeypatch):
    """Its experiments would take most of the time."""
    monkeypatch.setattr("arena.diagnosis.diagnose", lambda evidence: None)


def normal(*shape, dtype=BFLOAT16, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def tensors(name, dtype=BFLOAT16):
    lengths, inputs = {"m": 16, "n": 64, "16": 16}, {}
    for seed, (key, spec) in enumerate(OPERATORS[name][2].items()):
        shape = [lengths[word] for word in getattr(spec, "shape", spec).split()]
        is_index = not isinstance(spec, str)
        inputs[key] = np.arange(16) if is_index else normal(*shape, dtype=dtype, seed=seed)
    return inputs


def scaled(function, factor, where=np.s_[:]):
    """torch's backward pass in the storage dtype, with some of its first gradient scaled."""

    def backward(*tensors):
        first, *others = backward_of(function)(*tensors)
        wide = first.float().contiguous()
        wide.view(-1)[where] *= factor
        return wide.to(first.dtype), *others

    return backward


def in_float32(backward):
    def kernel(*tensors):
        found = backward(*[x.float() if x.is_floating_point() else x for x in tensors])
        return [gradient.to(tensors[0].dtype) for gradient in found]

    return kernel


def message_of(backward, baseline, inputs, library="torch"):
    """None for a kernel that passes."""
    try:
        arena.check_grad(backward, baseline, inputs=inputs, arrays="torch", baseline_arrays=library)
    except arena.PrecisionError as error:
        return error.report.failure.message


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "name",
    ["sigmoid", "gelu", "softmax", "sharp_softmax", "var", "cross_entropy", "attention"],
)
def test_three_percent_is_too_much_for_bfloat16(name, library):
    function, inputs = OPERATORS[name][1], tensors(name)
    baseline = function if library == "torch" else OPERATORS[name][0]
    assert message_of(backward_of(function), baseline, inputs, library) is None
    for factor in (1.03, 0.97):
        assert message_of(in_float32(scaled(function, factor)), baseline, inputs, library)


@pytest.mark.parametrize(
    ("function", "dtype", "factor"),
    [
        (lambda x: x**3, BFLOAT16, 1.03),
        (lambda x: x.float().softmax(-1), BFLOAT16, 1.03),
        (lambda x: (3 * x).softmax(-1), BFLOAT16, 1.03),
        (lambda x: (4 * x).softmax(-1), np.float16, 1.004),
    ],
)
def test_a_factor_shows_through_the_kernels_own_roundings(function, dtype, factor):
    inputs = {"x": normal(16, 64, dtype=dtype)}
    assert message_of(scaled(function, 1), function, inputs) is None
    assert message_of(scaled(function, factor), function, inputs)


def test_a_factor_within_each_elements_allowance_is_named():
    def function(x):
        return (3 * x).softmax(-1)

    message = message_of(in_float32(scaled(function, 1.025)), function, {"x": normal(16, 64)})
    assert re.match(r"x@GRAD is 2\.[45]\d% too large as a whole", message)


@pytest.mark.parametrize("library", LIBRARIES)
def test_large_exact_scores_do_not_excuse_a_wrong_row(library):
    own, function, _ = OPERATORS["sharp_softmax"]
    wrong = in_float32(scaled(function, 1.06, np.s_[:64]))
    baseline = function if library == "torch" else own
    assert message_of(wrong, baseline, tensors("sharp_softmax"), library)


def test_a_jax_baseline():
    jax = pytest.importorskip("jax")
    function, inputs = OPERATORS["sharp_softmax"][1], tensors("sharp_softmax")
    for factor in (1, 1.05):
        found = message_of(scaled(function, factor), lambda x: jax.nn.softmax(4 * x), inputs, "jax")
        assert (found is None) == (factor == 1)


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_one_rounded_log_sum_exp_may_scale_a_whole_row(library):
    def by_hand(x):
        top = x.amax().detach()
        return (x - top).exp().sum().log() + top

    baseline = by_hand if library == "torch" else pytest.importorskip("jax").nn.logsumexp
    for offset in (28, 30):
        inputs = {"x": (normal(300) + offset).astype(BFLOAT16)}
        assert message_of(backward_of(lambda x: x.logsumexp(0)), baseline, inputs, library) is None


def test_a_baseline_that_refuses_rounded_values_gets_the_estimate():
    def fussy(x):
        assert torch.equal((3 * x / 3).float(), x.float())
        return x.tanh()

    inputs = {"x": normal(64)}
    assert message_of(scaled(torch.tanh, 1), fussy, inputs) is None
    assert message_of(scaled(torch.tanh, 1.2), fussy, inputs)


@pytest.mark.parametrize("baseline", ["numpy", "fused", "plain"])
@pytest.mark.parametrize(
    ("dtype", "keys", "centre", "spread"),
    [(BFLOAT16, 513, 1, 0.01), (np.float16, 2, 1, 2e4), (np.float16, 4, 0, 2e-6)],
)
def test_attention_may_round_what_cancels_over_equal_keys(dtype, keys, centre, spread, baseline):
    values = centre + spread * np.random.default_rng(0).uniform(-3, 3, (keys, 16))
    inputs = {"q": np.ones((1, 16)), "k": np.ones((keys, 16)), "v": values}
    function = {
        "numpy": OPERATORS["attention"][0],
        "fused": ATTENTION,
        "plain": lambda q, k, v: (q @ k.T / 4).softmax(-1) @ v,
    }[baseline]
    inputs = {name: x.astype(dtype) for name, x in inputs.items()}
    library = "numpy" if baseline == "numpy" else "torch"
    assert message_of(backward_of(ATTENTION), function, inputs, library) is None


def test_attention_may_work_from_a_subnormal_output():
    # The output is half the smallest step. Stored as zero, it leaves 17 steps in a zero gradient.
    v = np.zeros((4, 16), np.float16)
    v[:2] = 2.0**-24
    given = {"q": np.ones((1, 16)), "k": np.ones((4, 16)), "v": v}
    baseline, _, inputs = OPERATORS["attention"]
    options = {"inputs": inputs, "sizes": {"m": [1], "n": [4]}, "effort": "quick"}
    options["example"] = {"given": given, "values": {"out@GRAD": "counting"}}
    arena.check_grad(scaled(ATTENTION, 1), baseline, arrays="torch", dtypes=["float16"], **options)


def test_the_two_halves_of_a_square_may_each_be_subnormal():
    options = {"inputs": {"x": np.linspace(1e-6, 2e-5, 64, dtype=np.float16)}, "arrays": "torch"}
    arena.check_grad(scaled(lambda x: x * x, 1), lambda x: x * x, **options)
    with pytest.raises(arena.PrecisionError):
        arena.check_grad(scaled(lambda x: x * x, 1.05), lambda x: x * x, **options)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_probabilities_may_be_recovered_from_their_stored_logarithms(dtype):
    def function(x):
        return x - x.logsumexp(-1, True)

    x = np.random.default_rng(0).uniform(0.25, 1.25, (64, 130)).astype(dtype)
    options = {"inputs": {"x": x}, "arrays": "torch", "baseline_arrays": "torch"}
    arena.check_grad(scaled(function, 1), function, **options)
    with pytest.raises(arena.PrecisionError):
        arena.check_grad(scaled(function, 1.05), function, **options)

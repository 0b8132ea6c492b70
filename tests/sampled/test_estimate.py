"""The second estimate passes right kernels and fails wrong ones, from reruns alone."""

import numpy as np
import pytest
from budget_checks import budgets_of, cut, in_order

import arena
from arena.dtypes import is_float, narrow, resolve

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def budget_of(baseline, *inputs, library="compiled code", **options):
    [budget] = budgets_of(baseline, *inputs, library=library, **options)
    return budget


def assess(kernel, baseline, *inputs, dtype="float32", **options):
    stored = [narrow(x, resolve(dtype)) if is_float(x.dtype) else x for x in inputs]
    budget = budget_of(baseline, *stored, dtype=dtype, **options)
    out_dtype = resolve(dtype) if is_float(budget.reference.dtype) else budget.reference.dtype
    return budget.assess(narrow(np.asarray(kernel(*stored)), out_dtype), out_dtype)


def passes(*arguments, **options):
    return not assess(*arguments, **options).wrong.any()


def row_sum(x):
    return x.sum(-1)


def softmax(x, total=row_sum):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / total(e)[..., None]


def layer_norm(x, total=row_sum):
    centred = x - total(x)[..., None] / x.shape[-1]
    return centred / np.sqrt(total(centred * centred)[..., None] / x.shape[-1] + 1e-5)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


def gelu_as_sigmoid(x):
    return x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x * x * x)))


DATA = {
    "normal": lambda x: x,
    "positive": lambda x: abs(x) + 0.5,
    "constant": lambda x: np.full_like(x, 0.7),
    "offset": lambda x: x + 1000,
    "wide": lambda x: x * 6,
    "tiny": lambda x: x * 1e-12,
    "subnormal": lambda x: x * 1e-39,
    "huge": lambda x: x * 1e30,
    "nan": lambda x: np.where(x > 2, np.nan, x),
    "infinite": lambda x: np.where(x < -2, -np.inf, x),
}
RIGHT = {
    "sum": (in_order, row_sum),
    "softmax": (lambda x: softmax(x, in_order), softmax),
    "layer norm": (lambda x: layer_norm(x, in_order), layer_norm),
    "gelu": (gelu, gelu),
    "gelu as sigmoid": (gelu_as_sigmoid, gelu),
    "log of one plus": (lambda x: np.log(1 + abs(x)), lambda x: np.log(1 + abs(x))),
    "norm": (lambda x: np.sqrt(in_order(x * x)), lambda x: np.linalg.norm(x, axis=-1)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", RIGHT)
def test_right_kernels_pass_on_any_data(name, dtype):
    for kind, make in DATA.items():
        for shape in [(1, 1), (5, 17), (1, 5000)]:
            assert passes(*RIGHT[name], make(normal(*shape)), dtype=dtype), (kind, shape)


@pytest.mark.parametrize("name", RIGHT)
def test_ordinary_data_is_judged_to_a_hundredth_of_a_percent(name):
    kernel, baseline = RIGHT[name]
    assert assess(kernel, baseline, normal(5, 17)).unjudged == 0
    assert not passes(lambda x: kernel(x) * np.float32(1.0001), baseline, normal(5, 17))


def one_pass_layer_norm(x):
    mean = x.mean(-1, keepdims=True)
    return (x - mean) / np.sqrt((x * x).mean(-1, keepdims=True) - mean * mean + 1e-5)


WRONG = {
    "one pass": (one_pass_layer_norm, layer_norm, normal(4, 32) + 1000),
    "small probabilities dropped": (
        lambda x: softmax(x) * (softmax(x) > 1e-6),
        softmax,
        normal(1, 100_000),
    ),
    "tanh through sigmoid": (lambda x: 2 / (1 + np.exp(-2 * x)) - 1, np.tanh, normal(9) * 1e-4),
    "no shift": (lambda x: np.exp(x) / np.exp(x).sum(), softmax, normal(1, 9) + 100),
    "a copy one ULP off": (
        lambda x: np.nextafter(x.T, 9, dtype=x.dtype),
        np.transpose,
        normal(3, 4),
    ),
    "halves away": (lambda x: np.floor(x + 0.5), np.rint, np.arange(8) / 2),
    "last of a tie": (lambda x: 3 - x[::-1].argmax(), np.argmax, np.array([1.0, 2, 2, 0])),
    "NaN swallowed": (lambda x: np.nansum(x, -1), row_sum, np.array([[1, np.nan], [2, 3]])),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_kernels_fail(name):
    assert not passes(*WRONG[name])


def test_silent_tf32_fails_and_declared_tf32_passes():
    operands = normal(8, 4096), normal(4096, 8, seed=1)

    def tf32(a, b):
        return cut(a, 13) @ cut(b, 13)

    assert passes(np.matmul, np.matmul, *operands)
    assert not passes(tf32, np.matmul, *operands)
    assert passes(tf32, np.matmul, *operands, compute="tf32")
    assert not passes(lambda a, b: tf32(a[:, 64:], b[64:]), np.matmul, *operands, compute="tf32")


def test_a_narrow_accumulator_must_be_declared():
    x = abs(normal(2, 4096))
    assert not passes(in_order, row_sum, x, dtype="float16")
    assert not passes(in_order, row_sum, x, dtype="float16", compute="float16")
    assert passes(in_order, row_sum, x, dtype="float16", accumulate="float16")


def test_a_float64_kernel_that_computes_in_float32_also_adds_in_it():
    def in_float32(x):
        return in_order(x.astype(np.float32))

    x = np.full((2, 4096), 0.7)
    assert passes(in_float32, row_sum, x, dtype="float64", compute="float32")
    assert not passes(
        in_float32, row_sum, x, dtype="float64", compute="float32", accumulate="float64"
    )


def test_an_approximate_function_must_be_declared():
    assert not passes(lambda x: cut(np.tanh(x), 12), np.tanh, normal(64))
    assert passes(lambda x: cut(np.tanh(x), 12), np.tanh, normal(64), fast_math=True)


def test_either_side_of_a_computed_threshold_is_right():
    def quantise(x, scale):
        return np.rint(x / scale).astype(np.int32)

    operands = (np.arange(200) + 0.5) * 0.3, np.array([0.3])
    assert passes(lambda x, s: np.rint(x * (1 / s)).astype(np.int32), quantise, *operands)
    assert not passes(lambda x, s: (x / s).astype(np.int32), quantise, normal(200), operands[1])


def test_an_operator_that_copies_by_chance_is_not_held_to_exactness():
    def attention(q, k, v):
        return softmax(q @ k.T) @ v

    one_key = [narrow(normal(n, 4), np.dtype("float32")) for n in (3, 1, 1)]
    assert budget_of(attention, *one_key).bound.all()
    assert budget_of(gelu, np.float32([20, 30])).bound.all()
    assert not budget_of(lambda x: np.maximum(x, 0), np.float32([20, -30])).bound.any()


def test_a_nan_is_required_only_where_it_comes_from_the_input():
    x = np.float32([np.nan, np.nan, np.inf, 1])
    bound = budget_of(lambda x: np.tanh(x) * [1, 0, 1, 1] + (x - x), x).bound
    assert bound[0] == 0 and bound[1] == bound[2] == np.inf and bound[3] < 1e-4


def test_compiled_code_gets_doubles_only_and_the_inputs_stay_as_they_are():
    x, seen = narrow(normal(3, 5), np.dtype("float32")), set()
    before = x.copy()

    def baseline(x):
        seen.add((x.dtype.name, x.flags.c_contiguous))
        x *= 3
        return x.sum(-1)

    budget_of(baseline, x)
    assert seen == {("float64", True)} and np.array_equal(x, before)


def test_inputs_on_the_edge_of_the_domain_are_still_judged():
    def baseline(p):
        arena.assume(p <= 1)
        return np.exp(p)

    assert assess(np.exp, baseline, np.array([1, 0.5])).unjudged == 0
    assert not passes(lambda p: np.exp(p) * 1.001, baseline, np.array([1, 0.5]))


def test_a_torch_baseline_that_calls_float_is_allowed_its_own_error():
    torch = pytest.importorskip("torch")

    def baseline(x):
        return torch.nn.functional.gelu(torch.from_numpy(x).float(), approximate="tanh").numpy()

    x = normal(2000) * 3
    for dtype in ("float32", "float64"):
        assert passes(gelu_as_sigmoid, baseline, x, dtype=dtype, library="torch")
        assert not passes(lambda x: gelu(x) * 1.0001, baseline, x, dtype=dtype, library="torch")


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_check_judges_against_a_baseline_of_another_library(library):
    module = pytest.importorskip(library)
    baseline = module.tanh if library == "torch" else module.numpy.tanh
    options = {"inputs": {"x": "n"}, "baseline_arrays": library, "effort": "quick"}
    assert arena.check(lambda x: np.tanh(x), baseline, **options).accuracy.method == "sampled"
    with pytest.raises(arena.PrecisionError):
        arena.check(WRONG["tanh through sigmoid"][0], baseline, **options)

"""`check_grad` passes torch's own backward kernels and fails each kind of wrong one."""

import numpy as np
import pytest
import torch
from gradient_operators import OPERATORS, backward_of, sigmoid, softmax

import arena

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATS = ["float32", "float16", "bfloat16"]
# torch adds these up in the storage dtype.
NARROW_SUMS = ("embedding", "convolve", "layer_norm")


def check(backward, name, baseline=None, **options):
    own, _, inputs = OPERATORS[name]
    shapes = " ".join(getattr(spec, "shape", spec) for spec in inputs.values())
    sizes = {size: arena.Size(min=1, max=70) for size in "mn" if size in shapes}
    options = {"inputs": inputs, "sizes": sizes, "effort": "quick"} | options
    return arena.check_grad(backward, baseline or own, **options)


def failure(*arguments, **options):
    with pytest.raises(arena.PrecisionError) as caught:
        check(*arguments, **options)
    return caught.value.report.failure


def given(name):
    """Fixed tensors with ties, zeros, repeats and a broadcast, which need no search."""
    rng, tensors = np.random.default_rng(0), {}
    for key, spec in OPERATORS[name][2].items():
        words = getattr(spec, "shape", spec).split()
        lengths = {"m": 4, "n": 9, "k": 9, "16": 16}
        shape = [1 if (key, word) == ("y", "#m") else lengths[word.strip("#")] for word in words]
        whole = rng.integers(0, 4, shape)
        tensors[key] = whole / 2 - 1 if isinstance(spec, str) else whole
    return {"inputs": tensors, "sizes": None}


def in_float32(backward):
    def kernel(*tensors):
        wide = [x if x.dtype.kind == "i" else np.array(x, np.float32) for x in tensors]
        found = backward(*wide)
        parts = found if isinstance(found, tuple) else (found,)
        return tuple(np.asarray(part).astype(tensors[0].dtype) for part in parts)

    kernel.__wrapped__ = backward
    return kernel


@pytest.mark.parametrize("name", OPERATORS)
def test_torch_backward_kernels_pass(name):
    declared = {"accumulate": "storage"} if name in NARROW_SUMS else {}
    backward = backward_of(OPERATORS[name][1])
    report = check(backward, name, arrays="torch", dtypes=FLOATS, **declared)
    assert report.accuracy.method != "sampled"
    assert report.coverage.unjudged < report.coverage.elements / 2


def softmax_backward(x, dy, projects=1):
    y = softmax(x)
    return y * (dy - projects * (y * dy).sum(-1, keepdims=True))


def layer_norm_backward(x, weight, bias, dy, centres=1, projects=1):
    centred = x - x.mean(-1, keepdims=True)
    scale = 1 / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
    unit, g = centred * scale, dy * weight
    along = unit * (g * unit).mean(-1, keepdims=True)
    dx = scale * (g - centres * g.mean(-1, keepdims=True) - projects * along)
    return dx, (dy * unit).sum(0), dy.sum(0)


def add_backward(x, y, dz, reduce=np.sum):
    axes = [tuple(i for i in (0, 1) if t.shape[i] != dz.shape[i]) for t in (x, y)]
    return tuple(reduce(dz, axis, keepdims=True) for axis in axes)


def first_along(dz, axes, keepdims):
    return dz[tuple(slice(1 if i in axes else None) for i in (0, 1))]


def embedding_backward(x, index, dy, adds=True):
    dx = np.zeros_like(x)
    np.add.at(dx, index, dy) if adds else dx.__setitem__(index, dy)
    return dx


def max_backward(x, dy, shares=True):
    wins = x == x.max(-1, keepdims=True)
    return wins * dy[:, None] / (wins.sum(-1, keepdims=True) if shares else 1)


# Each right kernel beside its faulty twin.
TWINS = {
    "upstream ignored": (
        "tanh",
        lambda x, y, dy: dy * (1 - y * y),
        lambda x, y, dy: 1 - y * y,
    ),
    "softmax term": ("softmax", softmax_backward, lambda x, dy: softmax_backward(x, dy, 0)),
    "layer norm mean": (
        "layer_norm",
        layer_norm_backward,
        lambda x, w, b, dy: layer_norm_backward(x, w, b, dy, centres=0),
    ),
    "layer norm projection": (
        "layer_norm",
        None,
        lambda x, w, b, dy: layer_norm_backward(x, w, b, dy, projects=0),
    ),
    "broadcast not summed": (
        "add",
        add_backward,
        lambda x, y, dz: add_backward(x, y, dz, first_along),
    ),
    "broadcast not reduced": ("add", None, lambda x, y, dz: (dz, dz)),
    "repeats overwritten": (
        "embedding",
        embedding_backward,
        lambda x, i, dy: embedding_backward(x, i, dy, adds=False),
    ),
    "tie counted twice": ("max", max_backward, lambda x, dy: max_backward(x, dy, shares=False)),
    "tie dropped": (
        "maximum",
        lambda x, y, dz: (
            add_backward(x, y, dz * (x >= y))[0],
            add_backward(x, y, dz * (x < y))[1],
        ),
        lambda x, y, dz: (add_backward(x, y, dz * (x > y))[0], add_backward(x, y, dz * (x < y))[1]),
    ),
    "no subgradient at the kink": (
        "relu",
        lambda x, dy: dy * np.where(x == 0, 0.3, x > 0),
        lambda x, dy: dy * np.where(x == 0, 1.5, x > 0),
    ),
    "5% too large": (
        "sigmoid",
        lambda x, y, dy: dy * y * (1 - y),
        lambda x, y, dy: 1.05 * dy * y * (1 - y),
    ),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("fault", TWINS)
def test_a_right_kernel_passes_and_its_faulty_twin_fails(fault, dtype):
    name, right, wrong = TWINS[fault]
    if right:
        check(
            in_float32(right), name, dtypes=[dtype], **({} if dtype == "bfloat16" else given(name))
        )
    found = failure(in_float32(wrong), name, dtypes=[dtype], **given(name))
    assert found.kind == ("shape" if fault == "broadcast not reduced" else "values")


@pytest.mark.parametrize("name", ["gelu", "softmax", "layer_norm", "cross_entropy", "attention"])
def test_a_scale_error_of_a_thousandth_fails_in_float32(name):
    backward = backward_of(OPERATORS[name][1])
    options = {"arrays": "torch", "dtypes": ["float32"], **given(name)}
    check(backward, name, **options)
    assert failure(lambda *a: [g * 1.001 for g in backward(*a)], name, **options).differences


def test_probes_find_a_fault_that_needs_a_tie_and_shrink_it():
    found = failure(in_float32(TWINS["tie counted twice"][2]), "max", effort="default")
    assert found.operands[0].shape == (1, 2) and "do not add up" in found.message


@pytest.mark.parametrize("shape", [(64, 64), (1, 4096)])
def test_one_wrong_element_in_4096_is_named_even_at_the_maximum(shape):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    index = np.unravel_index(x.argmax(), shape)

    def backward(x, dy):
        dx = softmax_backward(x, dy)
        dx[index] *= 1.01
        return dx

    assert arena.check_grad(softmax_backward, softmax, inputs={"x": x}).coverage.trials == 1
    [difference] = failure(backward, "softmax", inputs={"x": x}, sizes=None).differences
    assert [element.index for element in difference.worst] == [index]


def test_an_operator_with_nothing_to_save_is_held_to_one_rounding():
    def truncating(x, y, dz):
        products = [np.float32(dz) * np.float32(other) for other in (y, x)]
        return [(p.view(np.uint32) >> 16 << 16).view(np.float32).astype(x.dtype) for p in products]

    options = {"inputs": {"x": "m n", "y": "m n"}, "dtypes": ["bfloat16"]}
    check(lambda x, y, dz: (dz * y, dz * x), "multiply", **options)
    assert failure(truncating, "multiply", **options).kind == "values"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("fault", ["softmax term", "tie counted twice", "upstream ignored"])
def test_a_torch_baseline_is_differentiated_by_torch(fault, dtype):
    name, right, wrong = TWINS[fault]
    options = {"baseline": OPERATORS[name][1], "baseline_arrays": "torch", "dtypes": [dtype]}
    check(in_float32(right), name, **options, **given(name))
    assert failure(in_float32(wrong), name, **options, **given(name)).kind == "values"


def test_a_jax_baseline_is_differentiated_by_jax():
    jax = pytest.importorskip("jax")
    x = np.random.default_rng(0).standard_normal((3, 5), np.float32)
    options = {"baseline_arrays": "jax", "inputs": {"x": x}, "sizes": None}
    check(softmax_backward, "softmax", jax.nn.softmax, **options)
    failure(lambda x, dy: softmax_backward(x, dy, 0.999), "softmax", jax.nn.softmax, **options)


def test_an_opaque_baseline_gets_finite_differences():
    def baseline(x):
        return torch.from_numpy(x).softmax(-1).numpy()

    report = check(softmax_backward, "softmax", baseline)
    assert "finite differences" in report.accuracy.method_reason
    failure(lambda x, dy: softmax_backward(x, dy) * 1.002, "softmax", baseline, **given("softmax"))
    with pytest.raises(arena.UsageError, match="at most 16,384 input elements"):
        arena.check_grad(softmax_backward, baseline, inputs={"x": np.ones((200, 200), np.float32)})


def test_several_outputs_lists_attributes_and_chosen_inputs():
    def forward(parts, mask, *, scale):
        x = np.concatenate(parts) * mask
        return x * scale, x.argmax(), sigmoid(x)

    def backward(parts, mask, first, second, *, scale):
        y = sigmoid(np.concatenate(parts) * mask)
        return np.split((first * scale + second * y * (1 - y)) * mask, [len(parts[0])])

    inputs = {"parts": ["n", "3"], "mask": "n+3"}
    options = {"inputs": inputs, "attrs": {"scale": 0.5}, "effort": "quick"}
    arena.check_grad(backward, forward, wrt="parts", **options)
    with pytest.raises(arena.PrecisionError):
        arena.check_grad(backward, forward, **options)


@pytest.mark.parametrize(
    ("backward", "options", "message"),
    [
        (lambda x: x, {}, "has 1 positional parameter"),
        (lambda x, dy: dy, {"wrt": ["xx"]}, "did you mean 'x'"),
        (lambda x, dy: dy, {"dtypes": ["int32"]}, "has no float input"),
        (lambda x, dy: dy, {"baseline": lambda x: x > 0}, "has no float output"),
        (lambda x, dy: dy, {"baseline": lambda x: x.nothing}, "raised AttributeError"),
        (lambda x, dy: dy, {"judge": lambda *_: True}, "takes no judge"),
    ],
)
def test_mistakes_in_the_call_are_usage_errors(backward, options, message):
    with pytest.raises(arena.UsageError, match=message):
        check(backward, "tanh", **options)


def test_a_choice_at_a_kink_is_no_error():
    x = np.float32([-1, 0, 0, 2])
    accuracy = arena.check_grad(
        lambda x, dy: dy * (x >= 0), lambda x: np.maximum(x, 0), inputs={"x": x}
    ).accuracy
    assert (accuracy.max_abs, accuracy.max_ulp, accuracy.budget_used) == (0, 0, 0)

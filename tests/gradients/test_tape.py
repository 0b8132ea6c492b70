"""The tape gives the gradient that finite differences do, for the NumPy that baselines use."""

import math

import numpy as np
import pytest
import scipy.special

import arena
from arena.budget import derive
from arena.gradients import derivatives
from arena.gradients.tape import Tape
from arena.precision import Precision
from arena.tracing import Untraceable

INDEX = np.array([2, 0, 2, 1, 2])


def accumulating(x, y):
    out = np.zeros((2, 4))
    for i in range(3):
        out[i % 2] += x[i] * y
    out[0, 1] = out[1, 2] * x[0, 0]
    return out


def through_a_view(x, y):
    row = x[1]
    row *= y
    x[:, ::2] -= x[:, 1::2]
    return x


def scattering(ufunc):
    def scatter(x, y):
        ufunc.at(y, INDEX, x.ravel()[:5])
        return y

    return scatter


def masking(x, y):
    x[x > 0.6] = y[0]
    return x


IDIOMS = {
    "broadcast": lambda x, y: (x + y) * y[:1] / x[:, :1],
    "same operand twice": lambda x, y: x * x + y,
    "reductions": lambda x, y: x.sum(0) * x.mean() + x.std(0) + x.max(0) * y.min() + x.prod(0),
    "product with a zero": lambda x, y: (
        (x - np.float64(0)).prod((0, 1)) * (y * [0, 1, 1, 1]).prod()
    ),
    "scans": lambda x, y: x.cumsum(1) * y.cumprod() + np.maximum.accumulate(x, 0),
    "products": lambda x, y: (x @ y)[:, None] * np.outer(x[:, 0], y) @ x.T,
    "einsum": lambda x, y: np.einsum("ij,j,ik->k", x, y, x) + np.einsum("ii,j->j", x[:, :3], y),
    "batched product": lambda x, y: x.reshape(3, 1, 2, 2) @ y.reshape(1, 2, 2, 1),
    "gather": lambda x, y: x[INDEX] * y[INDEX][:, None],
    "by argmax": lambda x, y: np.take_along_axis(x * y, (x * y).argmax(1)[:, None], 1),
    "sort": lambda x, y: np.sort(x * y) * np.median(x),
    "moves": lambda x, y: np.concatenate([np.pad(x, 1).T.ravel(), np.tile(y, 2), np.roll(y, 1)]),
    "windows": lambda x, y: np.convolve(x.ravel(), y),
    "unused branch": lambda x, y: np.where(x > 0.5, np.sqrt(x - 0.5), y),
    "loop": accumulating,
    "view": through_a_view,
    "mask": masking,
    "add.at": scattering(np.add),
    "maximum.at": scattering(np.maximum),
    "like": lambda x, y: np.full_like(x, y[0]) + np.tril(x),
    "scipy": lambda x, y: scipy.special.softmax(x, 1) + scipy.special.logsumexp(y),
    "math": lambda x, y: np.vectorize(math.erf)(x) + math.exp(y[0]),
    "unused input": lambda x, y: np.clip(x, 0.3, 0.7),
}


def library_function(name):
    function = getattr(np, name, None) or getattr(scipy.special, name)
    shift = name in ("arccosh", "acosh")
    if name == "ldexp":
        return lambda x, y: function(x, 3)
    return lambda x, y: function(x + shift) if function.nin == 1 else function(x, y)


FUNCTIONS = IDIOMS | {name: library_function(name) for name in derivatives._RULES}


def operands():
    rng = np.random.default_rng(0)
    return [rng.uniform(0.1, 0.9, shape).astype(np.float32) for shape in [(3, 4), (4,)]]


def taped(function):
    def gradients(x, y, upstream):
        return Tape().gradients(lambda *a: [function(*a)], [x, y], [True, True], [upstream])

    return gradients


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_gradient_is_right_and_its_budget_is_traced(name):
    function, inputs = FUNCTIONS[name], [x.astype(np.float64) for x in operands()]
    with np.errstate(all="ignore"):
        shape = np.shape(function(*[x.copy() for x in inputs]))
        upstream = np.random.default_rng(1).standard_normal(shape, np.float32)
        found = taped(function)(*inputs, upstream.astype(np.float64))
        for position, gradient in enumerate(found):
            assert gradient.shape == inputs[position].shape
            for index in np.ndindex(gradient.shape):
                ends = []
                for step in (1e-6, -1e-6):
                    moved = [x.copy() for x in inputs]
                    moved[position][index] += step
                    ends.append(np.sum(function(*moved) * upstream))
                assert gradient[index] == pytest.approx((ends[0] - ends[1]) / 2e-6, 1e-5, 1e-7)
    stored = [*operands(), np.asarray(upstream)]
    budgets = derive(taped(function), stored, found, dtype="float32", precision=Precision())
    assert [budget.reason for budget in budgets] == [None, None]


def test_a_rounding_passes_the_gradient_through():
    x, y = (x.astype(np.float64) for x in operands())
    gradient, _ = taped(lambda x, y: arena.round_to(2 * x, "bfloat16"))(x, y, x)
    assert np.array_equal(gradient, 2 * x)


def test_a_function_is_not_taken_for_its_namesake():
    def erf(x):
        return x * x

    x, y = (x.astype(np.float64) for x in operands())
    with pytest.raises(Untraceable, match="derivative of erf is not known"):
        taped(lambda x, y: arena.elementwise(erf)(x))(x, y, x)

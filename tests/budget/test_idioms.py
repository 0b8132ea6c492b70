"""Ordinary NumPy stays traced, keeps its values, and gets a budget that is sound and sharp."""

import math
import warnings

import numpy as np
import pytest
from budget_checks import KINDS, budget_of, budgets_of, data, fails, passes
from numpy import zeros
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from scipy import special

import arena
from arena.dtypes import widen
from arena.tracing import Interpreter, trace

erf = arena.elementwise(math.erf)
TABLE = np.linspace(0.1, 2, 6)
vectorized_erf = np.vectorize(math.erf)


def matmul_by_loops(x, y):
    out = np.zeros((len(x), len(y)), x.dtype)
    for i, j in np.ndindex(out.shape):
        for k in range(x.shape[1]):
            out[i, j] += x[i, k] * y[j][k]
    return out


def convolution_by_shifts(x, y):
    padded, out = np.pad(x, 1), zeros(x.shape, x.dtype)
    for i in range(3):
        for j in range(3):
            out += padded[i : i + x.shape[0], j : j + x.shape[1]] * y[i, j]
    return out


def writes_through_views(x, y):
    out = np.empty_like(x)
    top, bottom, flat = out[:2], out[2:], out.reshape(-1)
    top[...] = x[:2] / 3
    np.multiply(x[2:], y[2:], out=bottom)
    before = out[0].copy()
    out.T[1] -= np.exp(y[:, 0])
    flat[::5] *= 0.3
    return top.sum(0) + bottom.sum(0) + before + flat[:6]


def changes_its_inputs(x, y):
    x -= x.max(-1, keepdims=True)
    np.exp(x, out=x)
    x /= x.sum(-1, keepdims=True)
    y[y < 0] *= 0.1
    return x + y


def scatters(x, y):
    out = np.full(x.shape, 0.1, x.dtype)
    np.add.at(out, [0, 2, 0, 0], x * y)
    np.maximum.at(out, (np.array([1, 1]), np.array([2, 2])), y[0, :2] / 7)
    np.multiply.at(out[3], [1, 1], y[1, :2])
    np.put_along_axis(out, y.argmax(1)[:, None], 0.3, 1)
    return out


def rope(x, y):
    angles = np.arange(len(x))[:, None] * 1000 * 10000 ** (-np.arange(0, 6, 2) / 6)
    cos, sin = np.cos(angles.astype(x.dtype)), np.sin(angles.astype(x.dtype))
    a, b = np.split(x, 2, axis=-1)
    return np.concatenate([a * cos - b * sin, a * sin + b * cos], -1)


def masked_attention(x, y):
    scores = np.where(np.tril(np.ones((4, 4), bool)), x @ y.T / math.sqrt(6), -np.inf)
    return special.softmax(scores, axis=-1) @ y


def quantises(x, y):
    scale = np.abs(x).max(axis=1, keepdims=True) / 127
    return np.clip(np.round(x / scale), -128, 127).astype(np.int8) * scale


def recurrence(x, y):
    state, states = np.zeros(6, x.dtype), []
    for row, gate in zip(x, y, strict=True):
        state = special.expit(gate) * state + np.tanh(row)
        states.append(state)
    return np.array(states)


IDIOMS = {
    **{f.__name__: f for f in (matmul_by_loops, convolution_by_shifts, writes_through_views)},
    **{f.__name__: f for f in (changes_its_inputs, scatters, rope, masked_attention)},
    **{f.__name__: f for f in (quantises, recurrence)},
    "asarray": lambda x, y: np.asarray(x) * np.array(y) / np.ascontiguousarray(y.T).T.sum(),
    "scalars": lambda x, y: np.array(
        [[sum(a * b for a, b in zip(r, y[0], strict=True)) for r in x]]
    ),
    "math": lambda x, y: np.array([math.sqrt(abs(v)) * math.tanh(v) for v in x.flat]),
    "fsum": lambda x, y: np.array([math.fsum(row) for row in np.tanh(x * y).tolist()]),
    "item": lambda x, y: x * (y.sum().item() / 3),
    "isinstance": lambda x, y: x / 3 if isinstance(x, np.ndarray) and np.isscalar(x[0, 0]) else y,
    "elementwise": lambda x, y: 0.5 * x * (1 + erf(x / math.sqrt(2))),
    "vectorize": lambda x, y: vectorized_erf(x * y) + np.vectorize(lambda v: v / 3)(y),
    "special": lambda x, y: special.erf(x) * special.ndtr(y) + special.xlogy(abs(x), abs(y)),
    "logsumexp": lambda x, y: special.logsumexp(x, axis=1) + special.log_softmax(y, 1)[:, 0],
    "logaddexp": lambda x, y: np.logaddexp(x, y) + np.logaddexp.reduce(x, axis=0),
    "running logaddexp": lambda x, y: np.logaddexp.accumulate(x, axis=1),
    "powers": lambda x, y: x**2 + x**3 + abs(y) ** 0.5 + (1 + y * y) ** -1.5 + 2**x,
    "functions": lambda x, y: np.hypot(x, y) + np.arctan2(x, y) + np.expm1(x) + np.cbrt(y),
    "remainders": lambda x, y: x % 0.75 + np.fmod(y, 2) + x // 0.5,
    "frexp": lambda x, y: np.ldexp(*np.frexp(x / 3)) + np.modf(y)[0] + np.copysign(x, y),
    "where option": lambda x, y: np.divide(x, y, out=np.zeros_like(x), where=y > 0),
    "masked sum": lambda x, y: np.sum(x, axis=1, where=y > 0, initial=0.5),
    "masked max": lambda x, y: np.max(x / 3, axis=0, where=y > 0, initial=-9),
    "statistics": lambda x, y: x.var(0, ddof=1) + np.std(y, axis=0) + np.ptp(x, 0) + y.mean(),
    "average": lambda x, y: np.average(x, axis=1, weights=abs(y[0])) + np.median(x * y, axis=1),
    "nan statistics": lambda x, y: np.nanmean(x, 1) + np.nanmax(y / 3, 1) + np.nanstd(x, axis=1),
    "norms": lambda x, y: sum(np.linalg.norm(x, p, axis=1) for p in (None, 1, 3, np.inf)),
    "products": lambda x, y: x.prod(1)[:, None] + np.cumprod(y / 3, 1),
    "running": lambda x, y: np.cumsum(x * y, 1) + np.maximum.accumulate(x / 3, axis=0),
    "reduceat": lambda x, y: np.add.reduceat(x, [0, 2, 3], axis=1),
    "bincount": lambda x, y: np.bincount([0, 2, 2, 1, 0, 2], weights=x[0], minlength=4),
    "einsum": lambda x, y: np.einsum("...k,jk,j->...j", x, y, x[:, 0], optimize=True),
    "einsum of one": lambda x, y: np.einsum("ii", x[:, :4]) + np.einsum("ij->ji", y),
    "einsum by lists": lambda x, y: np.einsum(x, [0, 1], y, [2, 1], [2, 0]),
    "dots": lambda x, y: x.dot(y.T) + np.inner(x, y) + np.tensordot(x, y, (1, 1)) + np.vdot(x, y),
    "vector products": lambda x, y: np.outer(x[0], y[0]) @ y[1] + np.vecdot(x, y, axis=0),
    "kron": lambda x, y: np.kron(x, y[0]) + np.trace(x) + np.cross(x[:, :3], y[:, :3]).sum(),
    "convolve": lambda x, y: np.convolve(x[0], y[0, :4], "same") + np.correlate(x[1], y[1], "same"),
    "windows": lambda x, y: np.einsum("ijkl,kl", sliding_window_view(x, (2, 3)), y[:2, :3]),
    "as_strided": lambda x, y: as_strided(x, (3, 2, 6), x.strides[:1] + x.strides).mean(1),
    "pooling": lambda x, y: (x * y).reshape(2, 2, 3, 2).max(axis=(1, 3)),
    "padding": lambda x, y: np.pad(x / 3, 2, "reflect") + np.pad(y, 2, constant_values=0.1),
    "rearranging": lambda x, y: np.roll(np.flip(np.tile(x / 3, 2), 0), 1, 1).repeat(2, 0).T,
    "joining": lambda x, y: np.vstack([np.stack([x[0] / 3, y[0]]), np.append(x[1, 1:] / 7, 1)]),
    "diagonals": lambda x, y: np.diag(np.diag(x / 3)) + np.triu(y[:, :4] / 3, 1) + np.eye(4),
    "top-k": lambda x, y: np.take_along_axis(x / 3, np.argsort(-x * y, 1)[:, :2], 1),
    "sort": lambda x, y: np.sort(x * y, 0) + np.partition(x / 3, 2)[:, 2:3],
    "one-hot": lambda x, y: np.eye(6)[(x * y).argmax(1)] * x / 3,
    "table": lambda x, y: np.linspace(-1, 1, 16)[np.floor(x * 3).astype(int).clip(0, 15)] * y,
    "selecting": lambda x, y: np.select([x * y < -1, x * y > 1], [x / 3, y], 0.1),
    "piecewise": lambda x, y: np.piecewise(x, [x < 0], [np.expm1, lambda v: v / 3]),
    "nan_to_num": lambda x, y: np.nan_to_num(x / 3, posinf=1, neginf=-1),
    "interp": lambda x, y: np.interp(x, np.linspace(-3, 3, 6), y[0]),
    "diff": lambda x, y: np.diff(x / 3, prepend=0) + np.polyval([0.3, 1, 2], y),
    "along an axis": lambda x, y: np.apply_along_axis(lambda row: row / abs(row).sum(), 0, x),
    "grid": lambda x, y: sum(np.meshgrid(x[0] / 3, np.arange(3), indexing="ij")),
    "lists": lambda x, y: np.max([x / 3, y], axis=0) + np.mean([np.sum([x, y]), x[0, 0]]),
    "block": lambda x, y: np.block([[x / 3, y], [np.zeros((1, 6)), y[:1] / 7]]),
    "percentile": lambda x, y: x / np.percentile(abs(y), 90, axis=1, keepdims=True),
    "lexsort": lambda x, y: (y[0] / 3)[np.lexsort((-np.arange(6), np.rint(x[0])))],
    "plain table": lambda x, y: (np.take(TABLE, x.argmax(1)) + TABLE[y.argmin(1)]) * x[:, 0],
    "counted range": lambda x, y: np.arange(1, 2 + np.isinf(x).sum()) * 0.1,
    "float32 steps": lambda x, y: (x.astype(np.float32) * 0.1 + y.astype(np.float32)).sum(1),
}


def evaluate(idiom, *arrays):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return np.asarray(idiom(*[array.copy() for array in arrays]))


def operands(kind="normal", seed=0):
    return data(4, 6, kind=kind, seed=seed), data(4, 6, kind=kind, seed=seed + 100)


@pytest.mark.parametrize("name", IDIOMS)
def test_float32_passes_and_a_slight_error_fails(name):
    x, y = operands()
    budget = budget_of(IDIOMS[name], x, y)
    actual = evaluate(IDIOMS[name], x, y).astype(np.float32)
    assert passes(budget, actual)
    assert fails(budget, actual * np.float32(1.0001))
    np.testing.assert_array_equal((x, y), operands())


@pytest.mark.parametrize("name", IDIOMS)
def test_tracing_keeps_the_values(name):
    for seed in range(3):
        x, y = map(widen, operands(seed=seed))
        [(value, _)] = trace(Interpreter(), lambda *a: [IDIOMS[name](*a)], [(x, None), (y, None)])
        np.testing.assert_allclose(value, evaluate(IDIOMS[name], x, y), rtol=1e-13, atol=1e-15)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", IDIOMS)
def test_float32_passes_on_any_data(name):
    for kind in KINDS:
        x, y = operands(kind)
        [budget] = budgets_of(IDIOMS[name], x, y)
        if budget.method == "traced":
            assert not fails(budget, evaluate(IDIOMS[name], x, y).astype(np.float32)), kind
        else:
            assert kind == "subnormal", (kind, budget.reason)

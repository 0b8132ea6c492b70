"""Products of matrices and tensors, each as one contraction."""

from collections.abc import Callable
from functools import cache
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .array import FUNCTIONS, Traced, implements, together


def _contract(spec: str, evaluate: Callable[..., Any], *operands: Any) -> Traced:
    arrays = together(*operands)
    dtype = np.result_type(*[array.dtype for array in arrays])
    terms = [array.astype(dtype, copy=False).term for array in arrays]
    spec = _explicit(spec, tuple(array.ndim for array in arrays))
    interpreter = arrays[0].interpreter
    return Traced(interpreter, interpreter.contract(spec, evaluate, terms))


@cache
def _explicit(spec: str, ranks: tuple[int, ...]) -> str:
    """`spec` with its output written out, and letters in place of each ellipsis."""
    left, arrow, output = spec.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    inputs = left.split(",")
    hidden = [rank - len(part.replace("...", "")) for part, rank in zip(inputs, ranks, strict=True)]
    batch = "".join(c for c in ascii_letters if c not in spec)[: max(hidden)]
    inputs = [
        p.replace("...", batch[len(batch) - n :]) for p, n in zip(inputs, hidden, strict=True)
    ]
    return f"{','.join(inputs)}->{output.replace('...', batch)}"


@implements(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any) -> Traced:
    a, b = together(a, b)
    rows, columns = "i" * (a.ndim > 1), "j" * (b.ndim > 1)
    return _contract(f"...{rows}k,...k{columns}->...{rows}{columns}", np.matmul, a, b)


@implements(np.einsum)
def einsum(*operands: Any, optimize: Any = False, dtype: Any = None, **_: Any) -> Any:
    if isinstance(operands[0], str):
        spec, arrays = operands[0], together(*operands[1:])
    else:
        letters = ascii_letters.swapcase()
        words = ["".join("..." if i is ... else letters[i] for i in s) for s in operands[1::2]]
        spec, arrays = ",".join(words), together(*operands[: 2 * len(words) : 2])
        if len(operands) % 2:
            spec += "->" + "".join("..." if i is ... else letters[i] for i in operands[-1])
    if dtype is not None:
        arrays = [array.astype(dtype, copy=False) for array in arrays]
    if len(arrays) == 1:
        left, output = _explicit(spec, (arrays[0].ndim,)).split("->")
        if set(left) == set(output):
            return arrays[0].moved(lambda array: np.einsum(spec, array))
    return _contract(spec, lambda *values: np.einsum(spec, *values, optimize=optimize), *arrays)


def _paired(evaluate: Callable[..., Any], a: Any, b: Any, of_a: Any, of_b: Any) -> Traced:
    left, right = list(ascii_letters[: a.ndim]), list(ascii_letters[a.ndim : a.ndim + b.ndim])
    for i, j in zip(np.atleast_1d(of_a), np.atleast_1d(of_b), strict=True):
        right[j] = left[i]
    output = "".join(c for c in left + right if not (c in left and c in right))
    return _contract(f"{''.join(left)},{''.join(right)}->{output}", evaluate, a, b)


@implements(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Traced:
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    return _paired(lambda x, y: np.tensordot(x, y, axes), *together(a, b), *pairs)


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    a, b = together(a, b)
    return _paired(np.dot, a, b, -1, max(b.ndim - 2, 0)) if a.ndim and b.ndim else a * b


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    a, b = together(a, b)
    return _paired(np.inner, a, b, -1, -1) if a.ndim and b.ndim else a * b


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(a: Any, b: Any, axis: int = -1) -> Traced:
    return _contract(
        "...k,...k->...", np.vecdot, np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1)
    )


@implements(np.outer, np.linalg.outer)
def outer(a: Any, b: Any) -> Any:
    return np.multiply.outer(np.ravel(a), np.ravel(b))


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = together(a, b)
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = a.reshape([size for n in left for size in (n, 1)])
    b = b.reshape([size for n in right for size in (1, n)])
    return (a * b).reshape([m * n for m, n in zip(left, right, strict=True)])


@implements(np.cross, np.linalg.cross)
def cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    ahead, behind = [1, 2, 0], [2, 0, 1]
    first = np.take(a, ahead, axis) * np.take(b, behind, axis)
    return first - np.take(a, behind, axis) * np.take(b, ahead, axis)


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    long, short = sorted(together(a, v), key=len, reverse=True)
    reach = len(short) - 1
    widths: Any = {"full": reach, "same": (reach - reach // 2, reach // 2), "valid": 0}
    return sliding_window_view(np.pad(long, widths[mode]), len(short)) @ short[::-1]


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = together(a, v)
    return convolve(a, v[::-1], mode) if len(a) >= len(v) else convolve(v, a[::-1], mode)[::-1]


FUNCTIONS[np.vdot] = lambda a, b: dot(np.ravel(a), np.ravel(b))
FUNCTIONS[np.trace] = lambda a, *args, **options: np.diagonal(a, *args, **options).sum(-1)
FUNCTIONS[np.linalg.multi_dot] = lambda arrays: (
    dot(*arrays) if len(arrays) == 2 else dot(arrays[0], np.linalg.multi_dot(arrays[1:]))
)
if hasattr(np, "matvec"):  # from NumPy 2.2
    FUNCTIONS[np.matvec] = lambda a, b: _contract("...ik,...k->...i", np.matvec, a, b)
    FUNCTIONS[np.vecmat] = lambda a, b: _contract("...k,...kj->...j", np.vecmat, a, b)

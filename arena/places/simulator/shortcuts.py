"""Index arithmetic straight in NumPy: Triton's type checking costs ten times the operation.

Only operands whose result type is beyond doubt come this way. Triton judges all others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl

from . import replay
from .builder import SEMANTIC
from .values import shape_of, tensor

_COMPARISONS = {
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"eq": np.equal, "ne": np.not_equal},
}
_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


def _quotient(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a - np.fmod(a, b)) // b  # towards zero


def _rules() -> dict[tuple[str, Any, Any], tuple[Callable[..., Any], Any]]:
    """The function and the result's dtype, by operator and the kinds of both operands."""
    rules: dict[tuple[str, Any, Any], tuple[Callable[..., Any], Any]] = {}
    table: list[tuple[Any, list[Any], dict[str, Any]]] = [
        (tl.int32, [int], {"mod": np.fmod, "floordiv": _quotient}),
        (tl.int64, [int, "int32"], {"mod": np.fmod, "floordiv": _quotient}),
        (tl.float32, [int, float], {"truediv": np.divide}),
    ]
    for dtype, partners, others in table:
        for partner in (dtype.name, *partners):
            for method, function in {**_COMPARISONS, **_ARITHMETIC, **others}.items():
                rule = function, tl.int1 if method in _COMPARISONS else dtype
                rules[method, dtype.name, partner] = rules[method, partner, dtype.name] = rule
    rules["and", "int1", "int1"] = np.bitwise_and, tl.int1
    rules["or", "int1", "int1"] = np.bitwise_or, tl.int1
    return rules


_RULES = _rules()


def _operand(value: Any) -> tuple[Any, Any, bool]:
    """Its kind, its data, and whether it is a block."""
    kind = type(value)
    if kind is tl.tensor:
        return value.dtype.name, value.handle.data, value.type is not value.dtype
    is_usual = kind in (int, float) and (value == 0 or 2**-126 <= abs(value) < 2**31)
    return kind if is_usual else None, value, False


def binary(method: str, left: Any, right: Any) -> Any:
    (first, a, is_block), (second, b, has_block) = _operand(left), _operand(right)
    if rule := _RULES.get((method, first, second)):
        data, dtype = rule[0](a, b), rule[1]
    elif method == "add" and second in (int, "int32", "int64") and _is_pointer(left):
        dtype = left.dtype
        step = max(1, dtype.element_ty.primitive_bitwidth // 8)
        data = (a.view(np.int64) + np.multiply(b, step, dtype=np.int64)).view(np.uint64)
    else:
        return checked(method, left, right)
    return tensor(data, dtype, data.shape if is_block or has_block else ())


def _is_pointer(value: Any) -> bool:
    return (
        type(value) is tl.tensor and value.dtype.is_ptr() and not value.dtype.element_ty.is_block()
    )


def checked(method: str, left: Any, right: Any) -> Any:
    if isinstance(left, tl.tensor):
        return replay.call(getattr(tl.tensor, f"__{method}__"), left, right)
    return replay.call(getattr(tl.tensor, f"__r{method}__"), right, left)


def index(block: Any, axes: Any) -> Any:
    """`block[:, None]` and its like."""
    if isinstance(axes, tuple) and shape_of(block) and all(a in (None, slice(None)) for a in axes):
        data = block.handle.data[axes]
        return tensor(data, block.dtype, data.shape)
    return block.__getitem__(axes, _semantic=SEMANTIC)

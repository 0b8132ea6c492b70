"""The derivative of each elementwise function, by its name.

A rule takes the upstream gradient `g`, the result `y` and the operands. A function has one rule for
each operand, and None where it is flat.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Rule = Callable[..., Any]

_LN2, _LN10 = math.log(2), math.log(10)


def _larger(g: Any, a: Any, b: Any) -> Any:
    return np.where(a > b, g, np.where(a < b, 0.0, g / 2))


def _signed(g: Any, x: Any) -> Any:
    return np.where(x > 0, g, np.where(x < 0, -g, 0.0))


def _bell(x: Any) -> Any:
    return 2 / math.sqrt(math.pi) * np.exp(-x * x)


def _power_of_base(g: Any, y: Any, a: Any, b: Any) -> Any:
    return np.where(b == 0, 0.0, g * b * np.power(a, b - 1))


_BY_NAMES: dict[str, tuple[Rule | None, ...]] = {
    "positive conjugate": (lambda g, y, x: g,),
    "negative": (lambda g, y, x: -g,),
    "absolute fabs": (lambda g, y, x: _signed(g, x),),
    "square": (lambda g, y, x: 2 * x * g,),
    "sqrt": (lambda g, y, x: g / (2 * y),),
    "cbrt": (lambda g, y, x: g / (3 * y * y),),
    "reciprocal": (lambda g, y, x: -g * y * y,),
    "exp": (lambda g, y, x: g * y,),
    "exp2": (lambda g, y, x: g * y * _LN2,),
    "exp10": (lambda g, y, x: g * y * _LN10,),
    "expm1": (lambda g, y, x: g * (y + 1),),
    "log": (lambda g, y, x: g / x,),
    "log2": (lambda g, y, x: g / (x * _LN2),),
    "log10": (lambda g, y, x: g / (x * _LN10),),
    "log1p": (lambda g, y, x: g / (1 + x),),
    "sin": (lambda g, y, x: g * np.cos(x),),
    "cos": (lambda g, y, x: -g * np.sin(x),),
    "tan": (lambda g, y, x: g * (1 + y * y),),
    "sinh": (lambda g, y, x: g * np.cosh(x),),
    "cosh": (lambda g, y, x: g * np.sinh(x),),
    "tanh": (lambda g, y, x: g * (1 - y * y),),
    "arcsin asin": (lambda g, y, x: g / np.sqrt(1 - x * x),),
    "arccos acos": (lambda g, y, x: -g / np.sqrt(1 - x * x),),
    "arctan atan": (lambda g, y, x: g / (1 + x * x),),
    "arcsinh asinh": (lambda g, y, x: g / np.sqrt(x * x + 1),),
    "arccosh acosh": (lambda g, y, x: g / np.sqrt(x * x - 1),),
    "arctanh atanh": (lambda g, y, x: g / (1 - x * x),),
    "deg2rad radians": (lambda g, y, x: g * (math.pi / 180),),
    "rad2deg degrees": (lambda g, y, x: g * (180 / math.pi),),
    "erf": (lambda g, y, x: g * _bell(x),),
    "erfc": (lambda g, y, x: -g * _bell(x),),
    "erfinv": (lambda g, y, x: g / _bell(y),),
    "ndtr": (lambda g, y, x: g * np.exp(-x * x / 2) / math.sqrt(2 * math.pi),),
    "expit": (lambda g, y, x: g * y * (1 - y),),
    "log_expit": (lambda g, y, x: g * (1 - np.exp(y)),),
    "logit": (lambda g, y, x: g / (x * (1 - x)),),
    "entr": (lambda g, y, x: -g * (np.log(x) + 1),),
    "floor ceil trunc rint sign": (None,),
    "floor_divide": (None, None),
    "heaviside": (None, lambda g, y, a, b: np.where(a == 0, g, 0.0)),
    "add": (lambda g, y, a, b: g, lambda g, y, a, b: g),
    "subtract": (lambda g, y, a, b: g, lambda g, y, a, b: -g),
    "multiply": (lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    "divide": (lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b),
    "maximum fmax": (lambda g, y, a, b: _larger(g, a, b), lambda g, y, a, b: _larger(g, b, a)),
    "minimum fmin": (lambda g, y, a, b: _larger(g, b, a), lambda g, y, a, b: _larger(g, a, b)),
    "power float_power": (
        _power_of_base,
        lambda g, y, a, b: np.where(y == 0, 0.0, g * y * np.log(a)),
    ),
    "hypot": (lambda g, y, a, b: g * (a / y), lambda g, y, a, b: g * (b / y)),
    "arctan2": (
        lambda g, y, a, b: g * b / (a * a + b * b),
        lambda g, y, a, b: -g * a / (a * a + b * b),
    ),
    "logaddexp": (lambda g, y, a, b: g * np.exp(a - y), lambda g, y, a, b: g * np.exp(b - y)),
    "logaddexp2": (lambda g, y, a, b: g * np.exp2(a - y), lambda g, y, a, b: g * np.exp2(b - y)),
    "remainder": (lambda g, y, a, b: g, lambda g, y, a, b: -g * np.floor(a / b)),
    "fmod": (lambda g, y, a, b: g, lambda g, y, a, b: -g * np.trunc(a / b)),
    "copysign": (lambda g, y, a, b: _signed(_signed(g, a), y), None),
    "ldexp": (lambda g, y, a, b: np.ldexp(g, b), None),
    "xlogy": (lambda g, y, a, b: g * np.log(b), lambda g, y, a, b: g * a / b),
    "xlog1py": (lambda g, y, a, b: g * np.log1p(b), lambda g, y, a, b: g * a / (1 + b)),
    "rel_entr": (lambda g, y, a, b: g * (np.log(a / b) + 1), lambda g, y, a, b: -g * a / b),
}
_RULES = {name: rules for names, rules in _BY_NAMES.items() for name in names.split()}


def name_of(function: Any) -> str:
    """The name of a library's function. A user's own `erf` may be anything, and has none."""
    function = getattr(function, "function", function)  # inside `arena.elementwise`
    is_known = isinstance(function, np.ufunc) or getattr(function, "__module__", "") == "math"
    return function.__name__ if is_known else ""


def rules_of(function: Any) -> tuple[Rule | None, ...] | None:
    return _RULES.get(name_of(function))

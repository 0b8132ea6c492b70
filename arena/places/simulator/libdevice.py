"""The functions of CUDA's libdevice, computed in float64."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

# libdevice's names for what NumPy has.
_NUMPY = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sqrt", "cbrt")},
    **{name: name for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot")},
    **{name: name for name in ("floor", "ceil", "trunc", "rint", "fabs", "abs", "fmod")},
    **{name: name for name in ("isnan", "isinf", "signbit", "copysign", "nextafter", "ldexp")},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"pow": "power", "powi": "power", "nearbyint": "rint", "llrint": "rint", "llabs": "abs"},
    **{"finite": "isfinite", "isfinite": "isfinite", "scalbn": "ldexp", "popc": "bitwise_count"},
    **{"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "fdivide": "divide"},
    "rcp": "reciprocal",
}
_TORCH = {
    **{name: name for name in ("erf", "erfc", "erfcx", "erfinv")},
    **{"lgamma": "gammaln", "normcdfinv": "ndtri", "cyl_bessel_i0": "i0", "cyl_bessel_i1": "i1"},
}
_BITS = {"float": np.float32, "double": np.float64, "int": np.int32, "uint": np.uint32}


def fma(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    wide = np.longdouble if z.dtype == np.float64 else np.float64
    return (x.astype(wide) * y + z).astype(np.float64)


def _special(name: str) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: getattr(torch.special, name)(torch.from_numpy(x)).numpy()


def _round(x: np.ndarray) -> np.ndarray:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _gamma(x: float) -> float:
    try:
        return math.gamma(x)
    except OverflowError:
        return math.copysign(math.inf, x)
    except ValueError:
        return math.copysign(math.inf, x) if x == 0 else math.nan


def _sinpi(x: np.ndarray) -> np.ndarray:
    turns = np.rint(x)
    return np.sin(np.pi * (x - turns)) * (1 - 2 * (turns % 2))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, theirs) for name, theirs in _NUMPY.items()},
    **{name: _special(theirs) for name, theirs in _TORCH.items()},
    "fma": fma,
    "round": _round,
    "llround": _round,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "exp10": lambda x: 10.0**x,
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "normcdf": lambda x: _special("erfc")(-x / math.sqrt(2)) / 2,
    "sinpi": _sinpi,
    "cospi": lambda x: _sinpi(0.5 - np.abs(np.fmod(x, 2))),
    "tgamma": np.vectorize(_gamma, otypes=[float]),
}


def evaluate(symbol: str, arguments: list[np.ndarray]) -> np.ndarray | None:
    """The result of the function with this linker symbol, or None if it is not simulated."""
    name = symbol.removeprefix("__nv_").removeprefix("fast_")
    if (cast := re.fullmatch(r"\w+_as_(\w+)", name)) and cast[1] in _BITS:
        return arguments[0].view(_BITS[cast[1]])
    if re.fullmatch(r"(float|double)2u?(int|ll)_r[nzdu]", name):
        return {"n": np.rint, "z": np.trunc, "d": np.floor, "u": np.ceil}[name[-1]](arguments[0])
    # A letter before or after the name gives the precision, as in `fadd_rn`, `tanhf` and `isnand`.
    name = name.removesuffix("_rn")
    for candidate in (name, name[:-1] * (name[-1] in "fd"), name[1:] * (name[0] in "fd")):
        if candidate in _FUNCTIONS:
            if candidate != "nextafter":
                arguments = [a.astype(float) if a.dtype.kind == "f" else a for a in arguments]
            if candidate == "popc":
                arguments = [arguments[0].view(np.uint32)]
            return np.asarray(_FUNCTIONS[candidate](*arguments))
    return None

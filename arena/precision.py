"""The precision that a kernel declares for its intermediate results."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from .dtypes import FORMATS, FloatFormat, spelling
from .errors import unknown
from .validation import Model


def _format_name(dtype: Any) -> str:
    name = dtype if isinstance(dtype, str) else spelling(dtype)
    if name not in FORMATS:
        raise unknown("precision", name, FORMATS)
    return name


FormatName = Annotated[str, BeforeValidator(_format_name)]


class Precision(Model):
    compute: FormatName | None = None  # of each step, but not of accumulators
    accumulate: FormatName | None = None
    fast_math: bool = False  # the hardware's approximate functions
    normwise: bool = False  # accurate against the largest output only, as Winograd and FFT are


def working_format(dtype_name: str) -> FloatFormat:
    """What a kernel for this dtype computes and accumulates in, unless it declares otherwise."""
    return FORMATS["float64" if dtype_name == "float64" else "float32"]

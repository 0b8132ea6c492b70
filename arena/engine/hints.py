"""The keyword to add, where an error looks like a newcomer's slip."""

import re
import sys
from typing import TYPE_CHECKING

from ..report.model import Failure

if TYPE_CHECKING:
    from .subject import Subject

_DOMAIN = (
    ". If such inputs are outside the operator's domain, say so with arena.assume(...) or limit "
    "the sizes"
)
# What Python and torch say when an array stands where a tensor should.
_NOT_A_TENSOR = (
    r"'numpy.ndarray' object has no attribute|Tensor.*numpy.ndarray|argument '(keep)?dim'"
)


def _wanted_torch(message: str) -> bool:
    return "torch" in sys.modules and bool(re.search(_NOT_A_TENSOR, message))


def for_baseline(error: Exception, *, varied: bool) -> str:
    """What to say after the error. `varied`: Arena chose the inputs, and not the case."""
    if _wanted_torch(str(error)):
        return '. It got NumPy arrays. For tensors, state baseline_arrays="torch"'
    if isinstance(error, TypeError) and "positional argument" in str(error):
        return ". It gets the inputs in order; in a case, it has `self`, with the attributes"
    if not varied:
        return ""
    if isinstance(error, IndexError):
        return f'. An input of indices is an arena.Input(shape, index_of="n"){_DOMAIN}'
    return _DOMAIN


def for_failure(failure: Failure, subject: "Subject") -> list[str]:
    """Notes for the report. They change no verdict: the kernel may be just as wrong as it seems."""
    message = failure.message
    if failure.kind == "dtype":
        return ["If that dtype is meant, state it with out_dtype."]
    if "mishandles its strides" in (failure.diagnosis or ""):
        return ['If the kernel is meant for dense tensors only, declare requires="contiguous".']
    if failure.kind != "raised":
        return []
    if subject.arrays == "numpy" and _wanted_torch(message):
        return ['The kernel got NumPy arrays. For tensors, declare arrays="torch".']
    if "Cannot call @triton.jit" in message:
        return ["Give Arena the Python function that launches the Triton kernel."]
    if subject.place.name == "cpu" and re.search("active drivers|accessed from Triton", message):
        return ['A Triton kernel needs place="cuda", or place="cuda-sim" without a GPU.']
    if "raised AssertionError" in message:
        return ["If the kernel is not meant for such inputs, declare its limits with requires."]
    return []

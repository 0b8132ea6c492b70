"""The limits of a kernel. Anything past them is reported as unsupported, not run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt, PositiveInt

from .dtypes import is_float
from .inputs import Range, Sizes
from .validation import Model, as_tuple


class Requires(Model):
    contiguous: bool = False
    unit_stride: bool = False  # along the last axis; rows may have any pitch
    aligned: bool = False  # the first element, to 16 bytes
    finite: bool = False
    range: Range | None = None  # of float inputs
    nonempty: bool = False
    ranks: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(as_tuple)] | None = None
    multiple_of: PositiveInt = 1  # of the first input's last axis
    max_length: PositiveInt | None = None  # of any axis
    sizes: Sizes = {}
    attrs: dict[str, Annotated[tuple[Any, ...], BeforeValidator(as_tuple)]] = {}
    when: Callable[..., Any] | None = None  # called as the kernel is, with NumPy arrays

    def unmet(self, arrays: Sequence[np.ndarray], attrs: Mapping[str, Any]) -> str | None:
        """The first limit, other than `when` and `sizes`, that these arguments are past."""
        if self.contiguous and not all(array.flags.c_contiguous for array in arrays):
            return "contiguous tensors"
        if self.unit_stride and not all(map(_has_unit_stride, arrays)):
            return "a unit stride along the last axis"
        if self.aligned and any(array.size and array.ctypes.data % 16 for array in arrays):
            return "aligned tensors"
        if self.nonempty and not all(array.size for array in arrays):
            return "tensors that are not empty"
        if self.max_length and any(n > self.max_length for array in arrays for n in array.shape):
            return f"axes of at most {self.max_length}"
        if arrays and self.ranks and arrays[0].ndim not in self.ranks:
            return f"a rank in {self.ranks}"
        if arrays and (arrays[0].shape or (1,))[-1] % self.multiple_of:
            return f"a last axis that is a multiple of {self.multiple_of}"
        floats = [array for array in arrays if is_float(array.dtype)]
        if self.finite and not all(np.isfinite(array).all() for array in floats):
            return "finite values"
        if self.range and not all(_lies_in(array, *self.range) for array in floats):
            return f"values in {self.range}"
        for name, allowed in self.attrs.items():
            if name in attrs and attrs[name] not in allowed:
                return f"{name} in {allowed}"
        return None


NO_LIMITS = Requires.model_construct()


def _has_unit_stride(array: np.ndarray) -> bool:
    return array.size < 2 or array.shape[-1] < 2 or array.strides[-1] == array.itemsize


def _lies_in(array: np.ndarray, low: float, high: float) -> bool:
    wide = array.astype(np.float64)
    return bool(((wide >= low) & (wide <= high)).all())


def as_requires(value: Any) -> Any:
    """Accept the short forms: a function, the name of a flag, or a list of names."""
    if value is None:
        return NO_LIMITS
    if callable(value):
        return Requires(when=value)
    if isinstance(value, str | list | tuple):
        flags: dict[str, Any] = dict.fromkeys(as_tuple(value), True)
        return Requires(**flags)
    return value

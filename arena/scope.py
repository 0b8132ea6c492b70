"""The named tensors of one trial."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import dtypes, limits
from .arrays import to_numpy
from .errors import UsageError, unknown
from .inputs import Input, as_input

if TYPE_CHECKING:
    from .probes.source import Source


class Scope(MutableMapping[str, Any]):
    """Tensors by name. Floats always read as float64, whatever dtype the kernel gets them in."""

    def __init__(self, tensors: dict[str, Any], source: Source) -> None:
        self._tensors = tensors
        self._source = source

    @property
    def dtype(self) -> str:
        """The trial's dtype."""
        return self._source.dtype

    def draw(self, name: str, spec: str | Input) -> np.ndarray:
        """Add a tensor whose sizes, values and layout Arena may vary, and return it."""
        values, dtype = self._source.draw_input(name, as_input(spec))
        self.pin(name, values, dtype)
        return self[name]

    def pin(self, name: str, values: Any, dtype: Any = None) -> None:
        """Add a tensor that keeps `dtype`, or its own, whatever the trial's dtype is."""
        array = _as_array(name, values)
        self._source.pins[name] = array.dtype if dtype is None else dtypes.resolve(dtype)
        self[name] = array

    def __getitem__(self, name: str) -> Any:
        if name not in self._tensors:
            raise unknown("tensor", name, self._tensors)
        return self._tensors[name]

    def __setitem__(self, name: str, values: Any) -> None:
        self._tensors[name] = values

    def __delitem__(self, name: str) -> None:
        del self._tensors[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._tensors else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)


class DataScope(Scope):
    """The scope of `prepare_data`, which rounds what it is given as the kernel will get it."""

    def __setitem__(self, name: str, values: Any) -> None:
        array = _as_array(name, values)
        limits.check_shape(array.shape)
        self._source.adopt(name, array)
        rounded = dtypes.narrow(array, self._dtype_of(name, array))
        self._tensors[name] = rounded.copy(order="K") if rounded is array else rounded

    def __getitem__(self, name: str) -> Any:
        # The case may write into what it reads, so the wide copy becomes the tensor.
        array = super().__getitem__(name)
        if dtypes.is_float(array.dtype) and array.dtype != np.float64:
            self._tensors[name] = array = dtypes.widen(array)
        return array

    def stored(self) -> dict[str, np.ndarray]:
        return {
            name: dtypes.narrow(array, self._dtype_of(name, array))
            for name, array in self._tensors.items()
        }

    def _dtype_of(self, name: str, array: np.ndarray) -> np.dtype:
        if name in self._source.pins:
            return self._source.pins[name]
        return dtypes.DTYPES[self._source.dtype] if dtypes.is_float(array.dtype) else array.dtype


def _as_array(name: str, values: Any) -> np.ndarray:
    try:
        array = values if type(values) is np.ndarray else to_numpy(values)
    except (TypeError, ValueError) as error:
        raise UsageError(f"tensor {name!r} is not an array: {error}") from None
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if dtypes.name_of(array.dtype) not in dtypes.DTYPES:
        raise UsageError(
            f"tensor {name!r} has dtype {array.dtype}; Arena takes {', '.join(dtypes.DTYPES)}"
        )
    return array

"""The operators and methods of a traced array, in terms of NumPy's functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dtypes import is_float
from .array import FUNCTIONS, Traced, apply, on_integers, plain
from .indexing import read, write
from .ufuncs import call

_ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "divmod": np.divmod,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
_ONE_WAY = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_SAME_AS_FUNCTION = """all any argmax argmin argpartition argsort choose clip cumprod cumsum
diagonal dot max mean min nonzero prod put ravel repeat round searchsorted squeeze std sum swapaxes
take trace var"""


def _define(name: str, method: Any) -> None:
    setattr(Traced, name, method)


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    _define(function.__name__, function)
    return function


def _operator(name: str, ufunc: np.ufunc) -> None:
    def in_place(self: Traced, other: Any) -> Traced:
        result = call(ufunc, self, other)
        if type(self.raw) is not np.ndarray:
            return result  # scalars are immutable
        write(self, ..., result)
        return self

    _define(f"__{name}__", lambda self, other: call(ufunc, self, other))
    _define(f"__r{name}__", lambda self, other: call(ufunc, other, self))
    _define(f"__i{name}__", in_place)


def _forward(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **options: self.__array_function__(
        function, (), (self, *args), options
    )


def _packed(numbers: tuple) -> Any:
    return plain(numbers[0] if len(numbers) == 1 else numbers)


@_method
def astype(self: Traced, dtype: Any, order: Any = "K", copy: bool = True, **_: Any) -> Traced:
    dtype = np.dtype(dtype)
    if dtype == self.dtype:
        return self.copy(order) if copy else self
    if dtype.kind == "b":
        return apply(np.not_equal, self, 0)
    if dtype.kind not in "iu" and not (is_float(dtype) and dtype.itemsize <= 8):
        self.interpreter.give_up(f"values of dtype {dtype} are not traced")
    return Traced(self.interpreter, self.interpreter.cast(self.term, dtype))


@_method
def __arena_round_to__(self: Any, dtype: np.dtype) -> Traced:
    if not is_float(dtype):
        return (np.rint(self) if is_float(self.dtype) else self).astype(dtype)
    return Traced(self.interpreter, self.interpreter.round(self.term, dtype))


@_method
def snapshot(self: Traced) -> Traced:
    return Traced(self.interpreter, self.term)


@_method
def copy(self: Traced, order: Any = "C") -> Traced:
    if order == "K" or self.raw.flags[f"{'F' if order == 'F' else 'C'}_CONTIGUOUS"]:
        return snapshot(self)
    return self.moved(lambda array: array.copy(order))


@_method
def view(self: Any, dtype: Any = None) -> Traced:
    if dtype is None or dtype is np.ndarray or np.dtype(dtype) == self.dtype:
        return self[...]
    return on_integers(np.ndarray.view, self, np.dtype(dtype))


@_method
def reshape(self: Traced, *shape: Any, **options: Any) -> Traced:
    sizes = _packed(shape)
    return self.moved(lambda array: array.reshape(sizes, **options))


@_method
def transpose(self: Traced, *axes: Any) -> Traced:
    order = _packed(axes) if axes else None
    return self.moved(lambda array: array.transpose(order))


@_method
def item(self: Any, *index: Any) -> Any:
    element = self[index] if len(index) > 1 else self.reshape(-1)[index or 0]
    if self.dtype.kind == "b":
        return bool(element)
    return element.astype(np.float64 if is_float(self.dtype) else np.int64)


@_method
def tolist(self: Traced) -> Any:
    return [tolist(part) for part in self] if self.ndim else item(self)


@_method
def __round__(self: Traced, digits: int | None = None) -> Any:
    return int(np.rint(self)) if digits is None else np.round(self, digits)


for _name, _ufunc in _ARITHMETIC.items():
    _operator(_name, _ufunc)
for _name, _ufunc in _ONE_WAY.items():
    _define(f"__{_name}__", lambda *operands, ufunc=_ufunc: apply(ufunc, *operands))
for _name in _SAME_AS_FUNCTION.split():
    _define(_name, _forward(getattr(np, _name)))
for _name, _implementation in {
    "__getitem__": read,
    "__setitem__": write,
    "__contains__": lambda self, value: bool((self == value).any()),
    "__copy__": snapshot,
    "__deepcopy__": lambda self, memo: snapshot(self),
    "__floor__": lambda self: int(np.floor(self)),
    "__ceil__": lambda self: int(np.ceil(self)),
    "__trunc__": Traced.__int__,
    "T": property(transpose),
    "mT": property(lambda self: self.swapaxes(-1, -2)),
    "real": property(lambda self: self),
    "flat": property(lambda self: self.reshape(-1)),
    "conj": snapshot,
    "conjugate": snapshot,
    "fill": lambda self, value: write(self, ..., value),
    "flatten": lambda self, order="C": snapshot(self.ravel(order)),
    "sort": lambda self, *args, **options: write(self, ..., np.sort(self, *args, **options)),
}.items():
    _define(_name, _implementation)

FUNCTIONS[np.astype] = astype
FUNCTIONS[np.copy] = lambda a, order="K", subok=False: copy(a, order)

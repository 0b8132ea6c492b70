"""What a tensor or a size may be. Arena varies everything that these leave open."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from . import shapes
from .errors import UsageError
from .validation import DtypeName, Model


class Size(Model):
    """The values that a named size may take. For `*batch` it limits the rank."""

    min: NonNegativeInt = 0
    max: NonNegativeInt | None = None
    multiple_of: PositiveInt = 1
    choices: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] | None = None
    default: NonNegativeInt | None = None  # at the declared point
    realistic: PositiveInt | None = None  # tried at thorough effort, whatever it costs

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not any(map(self.allows, self.choices or [self._round_up(self.min)])):
            raise ValueError("no size meets all of these limits")
        return self

    def allows(self, size: int) -> bool:
        return (
            self.min <= size <= (size if self.max is None else self.max)
            and size % self.multiple_of == 0
            and (self.choices is None or size in self.choices)
        )

    def nearest(self, size: int) -> int:
        """The smallest allowed value from `size` up, or else the largest one."""
        if self.choices:
            allowed = sorted(filter(self.allows, self.choices))
            return next((choice for choice in allowed if choice >= size), allowed[-1])
        size = self._round_up(max(size, self.min))
        return size if self.max is None else min(size, self.max - self.max % self.multiple_of)

    def narrowed(self, other: "Size") -> "Size":
        if other is ANY_SIZE or other == self:
            return self
        if self is ANY_SIZE:
            return other
        choices = self.choices or other.choices
        if self.choices and other.choices:
            choices = tuple(size for size in self.choices if size in other.choices)
            if not choices:
                raise UsageError(f"sizes {self.choices} and {other.choices} have none in common")
        return Size(
            min=max(self.min, other.min),
            max=min((size for size in (self.max, other.max) if size is not None), default=None),
            multiple_of=math.lcm(self.multiple_of, other.multiple_of),
            choices=choices,
            default=other.default if self.default is None else self.default,
            realistic=self.realistic or other.realistic,
        )

    def _round_up(self, size: int) -> int:
        return size + -size % self.multiple_of


ANY_SIZE = Size.model_construct()


def _as_size(value: Any) -> Any:
    if isinstance(value, Size | dict):
        return value
    if isinstance(value, range) and value.step == 1:
        return Size(min=value.start, max=value.stop - 1)
    return Size(choices=tuple(value) if hasattr(value, "__iter__") else (value,))


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if len(ends) != 2 or not ends[0] <= ends[1]:
        raise ValueError("a range is (low, high), with low <= high")
    return ends


def _as_shape(shape: Any) -> Any:
    return " ".join(map(str, shape)) if isinstance(shape, tuple | list) else shape


Sizes = dict[str, Annotated[Size, BeforeValidator(_as_size)]]
Range = Annotated[tuple[int | float, int | float], BeforeValidator(_ordered)]


class Input(Model):
    """The long form of a symbolic shape."""

    shape: Annotated[str, BeforeValidator(_as_shape)]
    dtype: DtypeName | None = None  # the trial's, or int64 for an index
    range: Range | None = None  # both ends included; never NaN
    finite: bool = False
    index_of: str | None = None  # integers from 0 up to, but without, this size
    make: Callable[..., Any] | None = None  # (rng, shape), or (rng, shape, sizes)
    inplace: bool = False
    multiple_of: PositiveInt | dict[str, PositiveInt] | None = None  # a number: of the last axis
    contiguous: bool = False

    def __init__(self, shape: Any = None, **fields: Any) -> None:
        super().__init__(**fields, **({} if shape is None else {"shape": shape}))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if "{" not in self.shape:
            shapes.parse(self.shape)
        if sum(choice is not None for choice in (self.range, self.index_of, self.make)) > 1:
            raise ValueError("give only one of range, index_of and make")
        return self

    def multiples(self, axes: tuple[shapes.Axis, ...]) -> list[tuple[str, int]]:
        """The sizes that must be a multiple of something, for this input to exist."""
        stated = self.multiple_of or {}
        if isinstance(stated, int):
            last = axes[-1] if axes else None
            if last is None or not last.text.isidentifier():
                raise UsageError(
                    f"multiple_of={stated} needs a named last axis, and shape {self.shape!r} has "
                    f"none; name the size: multiple_of={{'n': {stated}}}"
                )
            stated = {f"{last.text}[-1]" if last.variadic else last.text: stated}
        return [*stated.items(), *(pair for axis in axes for pair in axis.divisors)]


_of_shape = lru_cache(maxsize=1024)(Input)


def as_input(spec: str | Input) -> Input:
    return _of_shape(spec) if isinstance(spec, str) else spec

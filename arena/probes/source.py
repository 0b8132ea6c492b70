"""Answers what a case asks for while it prepares one trial: sizes and random values."""

import inspect
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar, Token
from functools import cached_property, lru_cache
from hashlib import shake_128
from typing import Any

import numpy as np

from .. import dtypes, limits, shapes
from ..domain import LeftOut
from ..errors import UsageError, unknown
from ..inputs import ANY_SIZE, Input, Size, as_input
from ..requirements import Requires
from . import layouts
from .draw import Draw, representable
from .probe import LOWER_RANK, Probe

# Unequal, so that a declared point shows swapped axes.
_DEFAULT_SIZES = (5, 7, 3, 6, 4, 2)
_DEFAULT_RANK = 2

_ACTIVE: ContextVar["Source"] = ContextVar("source")


def active_source() -> "Source":
    if (source := _ACTIVE.get(None)) is None:
        raise UsageError("self.uniform, self.rng and self.size work only while Arena runs the case")
    return source


@lru_cache(maxsize=256)
def _multiple(of: int) -> Size:
    return Size(multiple_of=of)


class _Seed(np.random.bit_generator.ISeedSequence):
    """NumPy's own mixing of a seed takes longer than drawing a small tensor does."""

    def __init__(self, text: str) -> None:
        self.text = text

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        word = np.dtype(dtype).newbyteorder("<")
        return np.frombuffer(shake_128(self.text.encode()).digest(n_words * word.itemsize), word)


class Source:
    def __init__(
        self, probe: Probe, dtype: str, seed: int, stated: Mapping[str, Size], requires: Requires
    ) -> None:
        self.probe, self.dtype, self.seed, self.requires = probe, dtype, seed, requires
        self.limits = dict(stated)
        self.sizes: dict[str, int] = {}
        self.draws: dict[str, Draw] = {}
        self.inputs: dict[str, Input] = {}
        self.pins: dict[str, np.dtype] = {}
        self.layouts = dict(probe.layouts)
        self._fields: Mapping[str, Any] = {}
        self._tokens: list[Token[Source]] = []

    def __enter__(self) -> None:
        self._tokens.append(_ACTIVE.set(self))

    def __exit__(self, *error: object) -> None:
        _ACTIVE.reset(self._tokens.pop())

    @cached_property
    def rng(self) -> np.random.Generator:
        return self._rng("")

    def _rng(self, key: str) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(_Seed(f"{self.seed} {self.probe.salt} {key}")))  # type: ignore[arg-type]

    def size(self, name: str, stated: Size = ANY_SIZE) -> int:
        if name not in self.sizes:
            limit = self.limits.get(name, ANY_SIZE).narrowed(stated)
            self.limits[name] = limit = limit.narrowed(self.requires.sizes.get(name, ANY_SIZE))
            wanted = self.probe.sizes.get(name, limit.default)
            if wanted is None:
                usual = _DEFAULT_SIZES[len(self.sizes) % len(_DEFAULT_SIZES)]
                wanted = _DEFAULT_RANK if name.startswith("*") else usual
            self.sizes[name] = limit.nearest(wanted)
        return self.sizes[name]

    def declare(self, specs: Iterable[str | Input], fields: Mapping[str, Any]) -> None:
        """Take in the limits that these inputs put on sizes, before any size is chosen."""
        self._fields = fields
        for spec in map(as_input, specs):
            for name, factor in spec.multiples(self._axes(spec.shape)):
                if self.sizes.get(name, 0) % factor:
                    raise UsageError(
                        f"shape {spec.shape!r} needs {name} to be a multiple of {factor}, but it "
                        f"is in use; state sizes = {{{name!r}: Size(multiple_of={factor})}}"
                    )
                self.limits[name] = self.limits.get(name, ANY_SIZE).narrowed(_multiple(factor))

    def uniform(
        self, shape: int | Sequence[int], low: float | None, high: float | None
    ) -> np.ndarray:
        lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        ends = (-1 if low is None else low, 1 if high is None else high)
        if not ends[0] <= ends[1] or min(lengths, default=0) < 0:
            raise UsageError(
                f"uniform({lengths}, {low}, {high}) needs lengths >= 0 and low <= high"
            )
        key = f"#{len(self.draws)}"
        draw = Draw(lengths, dtypes.DTYPES[self.dtype], None if low is high is None else ends)
        if key in self.probe.values or key in self.probe.given or self.requires.range:
            values = self._fill(key, draw)
        else:
            limits.check_shape(lengths)
            if draw.range and dtypes.is_float(draw.dtype):
                ends = representable(*ends, draw.dtype)
            values = draw.values = np.asarray(self._rng(key).uniform(*ends, lengths))
            draw.finite = self.requires.finite
            self.draws[key] = draw
        return values

    def draw_input(self, name: str, spec: Input) -> tuple[np.ndarray, np.dtype]:
        self.declare([spec], self._fields)
        self.inputs[name] = spec
        shape, broadcastable = self._shape(name, spec.shape)
        dtype = dtypes.DTYPES[spec.dtype or ("int64" if spec.index_of else self.dtype)]
        draw = Draw(shape, dtype, spec.range, spec.finite, broadcastable=broadcastable, tensor=name)
        if spec.index_of:
            count = self._shape("", spec.index_of)[0][0]
            if count == 0 and 0 not in shape:
                raise LeftOut("an index into an empty axis")
            draw.range, draw.is_index = (0, count - 1), True
        if not spec.make:
            return self._fill(name, draw), dtype
        limits.check_shape(shape)
        draw.is_custom = True
        self.draws[name] = draw
        wants_sizes = len(inspect.signature(spec.make).parameters) > 2
        made = np.asarray(spec.make(self._rng(name), shape, *[dict(self.sizes)][:wants_sizes]))
        if made.shape != shape:
            raise UsageError(f"make of input {name!r} gave shape {made.shape}, not {shape}")
        return made, dtype if spec.dtype or dtypes.is_float(made.dtype) else made.dtype

    def adopt(self, name: str, array: np.ndarray) -> None:
        """Learn that a draw became tensor `name`, and repeat its values if its layout must."""
        for draw in self.draws.values():
            if draw.values is array and draw.tensor in (None, name):
                draw.tensor = name
                if axes := layouts.repeated_axes(self.layouts.get(name, ""), array.ndim):
                    array[...] = layouts.first_along(array, axes)

    def _fill(self, key: str, draw: Draw) -> np.ndarray:
        limits.check_shape(draw.shape)
        draw.finite |= self.requires.finite
        narrower = self.requires.range if dtypes.is_float(draw.dtype) else None
        if self.probe.positive and not draw.is_index:
            narrower = narrower or (1e-30, math.inf)
        if narrower:
            low, high = draw.range or narrower
            if max(low, narrower[0]) <= min(high, narrower[1]):
                draw.range = max(low, narrower[0]), min(high, narrower[1])
        given = self.probe.given.get(key)
        if given is not None and draw.admits(given):
            draw.values = given.copy()
        else:
            draw.values = draw.generate(self.probe.values.get(key, "normal"), self._rng(key))
        self.draws[key] = draw
        return draw.values

    def _axes(self, shape: str) -> tuple[shapes.Axis, ...]:
        try:
            return shapes.parse(shape.format_map(self._fields) if "{" in shape else shape)
        except KeyError as error:
            raise unknown(f"attribute in shape {shape!r}:", error.args[0], self._fields) from None

    def _shape(self, name: str, text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The lengths, and the axes that may broadcast."""
        lengths: list[int] = []
        broadcastable: list[int] = []
        axes = self._axes(text)
        for axis in axes:
            start = len(lengths)
            if axis.variadic:
                last = f"{axis.text}[-1]"
                rank = self.size(f"*{axis.text}", Size(min=1) if last in self.limits else ANY_SIZE)
                lengths += [self.size(f"{axis.text}[{i}]") for i in range(-rank, 0)]
            else:
                try:
                    lengths.append(axis.length(self.size))
                except ZeroDivisionError:
                    raise LeftOut("sizes that give no shape") from None
            if axis.broadcasts:
                broadcastable += range(start, len(lengths))
        if min(lengths, default=0) < 0:
            raise LeftOut("sizes that give no shape")
        if axes and axes[0].variadic and axes[0].broadcasts:
            broadcastable.append(LOWER_RANK)
        chosen = [i for i in self.probe.broadcast.get(name, ()) if i in broadcastable]
        lengths = [1 if i in chosen else length for i, length in enumerate(lengths)]
        while LOWER_RANK in chosen and len(lengths) >= len(axes) and lengths[0] == 1:
            del lengths[0]
        return tuple(lengths), tuple(broadcastable)

"""The backward pass of a torch or JAX baseline, with what it stores off by a rounding."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import arrays
from ..dtypes import FloatFormat
from . import autodiff


class Roundings:
    """Random errors of the size of a rounding. Equal values err alike, as they round alike."""

    def __init__(self, storage: FloatFormat, rng: np.random.Generator) -> None:
        self.storage, self.rng = storage, rng

    def noise(self, values: np.ndarray) -> np.ndarray:
        """Two waves over the values. Neighbours share the long one, and only equals the short."""
        mantissa, exponent = np.frexp(values)
        steps = (mantissa + exponent * 0.618) * 2**self.storage.digits
        return self._wave(steps) + self._wave(steps * 1e5)

    def _wave(self, steps: np.ndarray) -> np.ndarray:
        # A period near one step would give all stored values the same error.
        turns = steps * self.rng.uniform(0.25, 0.75) + self.rng.random()
        angles = 2 * np.pi * (turns - np.floor(turns))
        return 0.7 * np.sin(angles, dtype=np.float32).astype(np.float64)

    def error(self, values: np.ndarray) -> np.ndarray:
        size = np.abs(values)
        step = np.maximum(self.storage.roundoff * size, self.storage.smallest_subnormal / 2)
        return np.where((size > 0) & (size < np.inf), step * self.noise(values), 0)

    def blurred(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values + self.error(values))

    def through_logarithm(self, values: np.ndarray, shift: Any = 0) -> np.ndarray:
        """The factor that `values` are off by if their logarithms, plus `shift`, are stored."""
        size = np.abs(np.log(np.abs(values))) + np.abs(shift)
        return np.exp(np.fmin(self.storage.roundoff * size, 1) * self.noise(values))

    def is_exact(self, values: np.ndarray) -> bool:
        """Whether storing changes nothing, as for an input or its multiple by a power of two."""
        whole = np.ldexp(np.frexp(values)[0], self.storage.digits)
        is_normal = np.abs(values) >= self.storage.smallest_normal
        on_grid = is_normal | (values % self.storage.smallest_subnormal == 0)
        return bool((whole == np.rint(whole)).all() and on_grid.all())


def gradients(
    library: str,
    function: autodiff.Function,
    inputs: Sequence[np.ndarray],
    wanted: Sequence[bool],
    upstreams: Sequence[np.ndarray],
    roundings: Roundings,
) -> list[np.ndarray]:
    def own(values: Sequence[np.ndarray]) -> list[Any]:
        return [arrays.from_numpy(np.array(x), library) for x in values]

    seeds = own([roundings.blurred(g) for g in upstreams])
    with arrays.full_precision(library):
        if library == "torch":
            from .stored_torch import RoundingMode

            tensors = own(inputs)
            with RoundingMode(roundings):
                found = autodiff.gradients(library, function, tensors, wanted, seeds)
        else:
            # JAX shows only what it saves. Blurred inputs stand in for the steps before that.
            tensors = own([roundings.blurred(x) if x.dtype.kind == "f" else x for x in inputs])
            saved = _saved_by_jax(function, inputs, roundings)
            found = autodiff.gradients(library, function, tensors, wanted, seeds, saved)
        return [arrays.to_numpy(gradient) for gradient in found]


def _saved_by_jax(
    function: autodiff.Function, inputs: Sequence[np.ndarray], roundings: Roundings
) -> Callable[[Any], Any]:
    import jax

    takes_logarithm = " log " in str(jax.make_jaxpr(function)(*inputs))
    floats = [x for x in inputs if x.dtype.kind == "f"]
    peak = max(np.abs(x[np.isfinite(x)]).max(initial=0) for x in floats)

    def saved(array: Any) -> Any:
        if (values := np.asarray(array)).dtype.kind != "f" or roundings.is_exact(values):
            return array
        rounded = roundings.blurred(values)
        if takes_logarithm and values.size < max(x.size for x in floats):
            rounded = rounded * roundings.through_logarithm(values, peak)
        return np.asarray(rounded, values.dtype)

    return saved

"""What other kernel test suites do by default, re-created from their documented inputs and
tolerances so that they can be scored on the same kernels. These are not the suites themselves."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Recipe:
    sizes: tuple[int, ...]
    low: float
    high: float
    trials: int
    agree: Callable  # (actual, expected, dtype) -> bool
    views: bool = False
    non_finite: bool = False
    out_fill: float = 0.0
    sentinel: bool = False

    def rejects(self, subject, seed) -> bool:
        rng = np.random.default_rng(seed)
        for _ in range(self.trials):
            try:
                inputs = self._inputs(subject, rng)
                wide = [x.copy() if x.dtype.kind == "i" else x.astype(float) for x in inputs]
                expected = np.asarray(subject.operator.baseline(*wide))
            except ValueError:
                continue
            if "out" in inspect.signature(subject.kernel).parameters:
                room = np.full(expected.size + 16, 7, subject.dtype)
                actual = room[: expected.size].reshape(expected.shape)
                actual[...] = self.out_fill
                subject.kernel(*inputs, out=actual)
                if self.sentinel and (room[expected.size :] != 7).any():
                    return True
            else:
                actual = np.asarray(subject.kernel(*inputs))
            rounded = expected.astype(actual.dtype).astype(float)
            if actual.shape != expected.shape or not self.agree(
                actual.astype(float), rounded, subject.dtype
            ):
                return True
        return False

    def _inputs(self, subject, rng):
        size = {}

        def dims(word):
            if word.isdigit():
                return [int(word)]
            if word[0] == "#" and len(self.sizes) > 1 and rng.random() < 0.3:
                return [1]
            drawn = [int(rng.choice(self.sizes)) for _ in range(2 if word[0] == "*" else 1)]
            return size.setdefault(word.lstrip("#"), drawn)

        inputs = []
        for spec in subject.operator.inputs.values():
            words = (spec if isinstance(spec, str) else spec["shape"]).split()
            shape = [n for word in words for n in dims(word)]
            if not isinstance(spec, str):
                inputs.append(rng.integers(0, dims(spec["index_of"])[0], shape))
                continue
            is_float = np.dtype(subject.dtype).kind != "i"
            x = rng.uniform(self.low, self.high, shape) if is_float else rng.integers(-9, 10, shape)
            if self.non_finite and is_float and x.size and rng.random() < 0.25:
                x.flat[rng.integers(x.size)] = rng.choice([np.nan, np.inf, -np.inf])
            x = x.astype(subject.dtype)
            if self.views and x.ndim and rng.random() < 0.3:
                x = np.array(x, order="F") if rng.random() < 0.5 else np.repeat(x, 2, -1)[..., ::2]
            inputs.append(x)
        return inputs


def _close(tolerances):
    return lambda a, e, dtype: np.allclose(a, e, *tolerances.get(dtype, (0, 0)), equal_nan=True)


def _nmse(a, e, dtype):
    return bool(((a - e) ** 2).sum() <= 1e-7 * (e**2).sum()) or np.array_equal(a, e, equal_nan=True)


def _by_dtype(single, half, brain):
    return _close({"float32": single, "float16": half, "bfloat16": brain})  # each (rtol, atol)


RECIPES = {
    "paddle-lite": Recipe((2, 3, 4, 5), -1, 1, 20, _by_dtype((0, 2e-5), (0, 1e-2), (0, 1e-2))),
    "kernelbench": Recipe((256,), 0, 1, 5, _by_dtype((1e-4, 1e-4), (1e-2, 1e-2), (1e-2, 1e-2))),
    "ggml": Recipe((1, 5, 10, 16, 33, 128, 257), -1, 1, 60, _nmse, views=True, sentinel=True),
    "opinfo": Recipe(
        (0, 1, 5, 10, 20),
        -9,
        9,
        60,
        _by_dtype((1.3e-6, 1e-5), (1e-3, 1e-5), (1.6e-2, 1e-5)),
        views=True,
        non_finite=True,
        out_fill=np.nan,
    ),
}

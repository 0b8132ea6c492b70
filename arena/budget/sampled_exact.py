"""Recognising outputs that involve no rounding, from a baseline's behaviour alone.

The trial's own data cannot settle it: GELU copies large values, and a product with an identity
matrix copies anything. So each property must hold on unrelated data of the same shapes too.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .sampled_runs import Runs

Test = Callable[[Sequence[np.ndarray], np.ndarray, slice], bool]

_SCALES = (1, 1, 1, 2**-6, 2**3, 2**3, 2**10, 1, 1, 2**3)


def exact_outputs(runs: Runs) -> np.ndarray:
    """Whether each element belongs to an output that only selects, orders or rounds its inputs."""

    def is_exact(output: np.ndarray, span: slice) -> bool:
        if not runs.floats:
            return not output.size or bool(runs.is_integer[span][0])
        tests = [_rounds, _orders(runs), _selects(runs)]
        return any(_always(runs, test, span) for test in tests)

    return runs.per_output(is_exact) > 0


def _always(runs: Runs, test: Test, span: slice) -> bool:
    return all(
        result is not None and test(floats, result[span], span) for floats, result in _samples(runs)
    )


def _samples(runs: Runs) -> Iterator[tuple[Sequence[np.ndarray], np.ndarray | None]]:
    yield runs.floats, runs.reference
    for scale in _SCALES:
        # float32 values, so that a baseline that calls `.float()` still copies them.
        floats = [_normal(runs, x.shape) * scale for x in runs.floats]
        yield floats, runs(floats)


def _normal(runs: Runs, shape: tuple[int, ...]) -> np.ndarray:
    return np.array(runs.rng.standard_normal(shape, np.float32), np.float64)


def _is_whole(result: np.ndarray) -> bool:
    return not (np.abs(result - np.rint(result)) > 0).any()


def _rounds(floats: Sequence[np.ndarray], result: np.ndarray, span: slice) -> bool:
    """rint, floor, ceil, trunc."""
    x = floats[0].ravel()
    return x.size == result.size and _is_whole(result) and not (np.abs(result - x) > 1).any()


def _orders(runs: Runs) -> Test:
    """argmax, argsort, comparisons, sign: whole numbers that only the inputs' order decides."""

    def test(floats: Sequence[np.ndarray], result: np.ndarray, span: slice) -> bool:
        if not _is_whole(result):
            return False
        # The same order and signs, with other distances.
        sizes = np.unique(np.abs(np.concatenate([x.ravel() for x in floats])))
        others = np.cumsum(runs.rng.integers(1, 5, sizes.size)) / 4
        again = runs([np.sign(x) * others[np.searchsorted(sizes, np.abs(x))] for x in floats])
        same = again is not None and np.array_equal(again[span], result, equal_nan=True)
        return same and (floats is not runs.floats or _computes_nothing(runs, span))

    return test


def _selects(runs: Runs) -> Test:
    """Copies, gathers, sorts, maxima, relu, abs: every value is some input's, or zero."""

    def test(floats: Sequence[np.ndarray], result: np.ndarray, span: slice) -> bool:
        sizes = np.abs(result[np.isfinite(result) & (result != 0)])
        # One value settles it for nearly every operator that computes, without a sort.
        if sizes.size and not any((np.abs(x) == sizes[0]).any() for x in floats):
            return False
        copied = np.isin(sizes, np.abs(np.concatenate([x.ravel() for x in floats]))).all()
        return bool(copied) and (floats is not runs.floats or _computes_nothing(runs, span))

    return test


def _computes_nothing(runs: Runs, span: slice) -> bool:
    """Attention over one key and the norm of one value only seem to copy. Large values show it."""
    infinite, huge = (runs([np.full_like(x, v) for x in runs.floats]) for v in (np.inf, 2.0**600))
    if infinite is None or huge is None or np.isnan(infinite[span]).any():
        return False
    return bool((np.isfinite(huge) | ~np.isfinite(runs.reference))[span].all())

"""Subgradients: at a kink or a tie, whatever lies between the gradients nearby is right."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

_NEARER = 16


class Kinks(NamedTuple):
    """How far below and above the reference each gradient may lie, and which ones share a tie."""

    below: np.ndarray
    above: np.ndarray
    ties: np.ndarray  # a number for each tie, or -1


def find(
    gradient: Callable[[np.ndarray], np.ndarray | None],
    x: np.ndarray,
    reference: np.ndarray,
    actual: np.ndarray,
    reach: float,
    rng: np.random.Generator,
) -> Kinks:
    """All arrays are the inputs, or their gradients, end to end. `reach` is relative to `x`."""
    size = np.where(np.isfinite(x), np.abs(x), 0)
    step = reach * np.where(x == 0, size[size > 0].min(initial=1), size)
    jumps = [np.zeros_like(x)]
    for direction in _directions(np.nan_to_num(np.sign(actual - reference)), rng):
        far, near = (gradient(x + direction * step / divisor) for divisor in (1, _NEARER))
        if far is not None and near is not None:
            # A smooth gradient changes in proportion to the step.
            far, near = far - reference, near - reference
            is_jump = (np.abs(far - _NEARER * near) > np.abs(far) / 2) & np.isfinite(far + near)
            jumps.append(np.where(is_jump, far, 0))
    below, above = np.min(jumps, 0), np.max(jumps, 0)

    # Equal inputs are tied if what some of them lose, the others gain.
    values, groups = np.unique(x, return_inverse=True)
    moved = np.array([np.bincount(groups, np.abs(jump), values.size) for jump in jumps])
    lost = np.array([np.abs(np.bincount(groups, jump, values.size)) for jump in jumps])
    is_tied = (moved.any(0) & (lost <= moved / 1024).all(0))[groups]
    # A few steps cannot let each of many tied elements win once.
    lowest, highest = np.zeros(values.size), np.zeros(values.size)
    jumped = below < above
    np.minimum.at(lowest, groups[jumped], (reference + below)[jumped])
    np.maximum.at(highest, groups[jumped], (reference + above)[jumped])
    waiting = is_tied & (reference == 0)
    below = np.where(waiting, lowest[groups], below)
    above = np.where(waiting, highest[groups], above)
    return Kinks(-below, above, np.where(is_tied, groups, -1))


def unbalanced(ties: np.ndarray, error: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The elements of the ties whose shares do not add up."""
    tied = ties >= 0
    excess, limit = (np.bincount(ties[tied], part[tied]) for part in (error, allowed))
    wrong = np.zeros(ties.shape, bool)
    wrong[tied] = (np.abs(excess) > limit)[ties[tied]]
    return wrong & (np.abs(error) > allowed)


def _directions(lean: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """All together, at random, and towards the side that the kernel seems to have taken."""
    random = rng.uniform(-1, 1, lean.shape)
    for direction in (np.ones_like(lean), random, lean * rng.uniform(0.5, 1, lean.shape)):
        yield direction
        yield -direction

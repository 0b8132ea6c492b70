"""Subgradients: at a kink or a tie, whatever lies between the gradients nearby is right."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

Gradient = Callable[[np.ndarray], np.ndarray | None]  # None outside the operator's domain

_HAIR = 2.0**-40  # a relative step that breaks ties, and changes nothing else
_ROUNDINGS = 16


class Kinks(NamedTuple):
    """How far below and above the reference each gradient may lie, and which ones share a tie."""

    below: np.ndarray
    above: np.ndarray
    ties: np.ndarray  # a number for each tie, or -1


class Neighbourhood:
    """The gradient around `x`. All arrays are the inputs, or their gradients, end to end."""

    def __init__(self, gradient: Gradient, x: np.ndarray, reference: np.ndarray, seed: int) -> None:
        self.gradient, self.x, self.reference = gradient, x, reference
        self.rng = np.random.default_rng(seed)
        self.groups = np.unique(x, return_inverse=True)[1]
        size = np.where(np.isfinite(x), np.abs(x), 0)
        self.size = np.where(x == 0, size[size > 0].min(initial=1), size)

    def kinks(self, actual: np.ndarray, roundoff: float) -> Iterator[Kinks]:
        """Those that the inputs lie on exactly, and then also those within reach of rounding."""
        lean = np.nan_to_num(np.sign(actual - self.reference))
        jumps = [self._exact(direction) for direction in self._directions(lean)]
        below, above = np.min(jumps, 0).clip(max=0), np.max(jumps, 0).clip(min=0)
        is_tied = self._conserved(jumps)
        # A few steps cannot let each of many tied elements take every place once.
        lowest, highest = np.full((2, self.x.size), [[np.inf], [-np.inf]])
        np.fmin.at(lowest, self.groups, self.reference + below)
        np.fmax.at(highest, self.groups, self.reference + above)
        below = np.where(is_tied, np.minimum(lowest[self.groups] - self.reference, 0), below)
        above = np.where(is_tied, np.maximum(highest[self.groups] - self.reference, 0), above)
        yield Kinks(-below, above, np.where(is_tied, self.groups, -1))

        reach = min(_ROUNDINGS * roundoff, 2.0**-7)
        near = [self._near(direction * reach) for direction in self._directions(lean)]
        ties = np.where(is_tied & self._conserved([*jumps, *near]), self.groups, -1)
        yield Kinks(-np.min([below, *near], 0), np.max([above, *near], 0), ties)

    def _change(self, step: np.ndarray) -> np.ndarray:
        found = self.gradient(self.x + step * self.size)
        change = np.zeros_like(self.x) if found is None else found - self.reference
        return np.where(np.isfinite(change), change, 0)

    def _exact(self, direction: np.ndarray) -> np.ndarray:
        change = self._change(direction * _HAIR)
        return np.where(np.abs(change) > 2.0**-28 * np.abs(self.reference), change, 0)

    def _near(self, step: np.ndarray) -> np.ndarray:
        far, near = self._change(step), self._change(step / 16)
        # A smooth gradient changes in proportion to the step.
        return np.where(np.abs(far - 16 * near) > np.abs(far) / 2, far, 0)

    def _conserved(self, jumps: list[np.ndarray]) -> np.ndarray:
        """Equal inputs are tied if what some of them lose, the others gain."""
        moved = np.array([np.bincount(self.groups, np.abs(jump)) for jump in jumps])
        lost = np.array([np.abs(np.bincount(self.groups, jump)) for jump in jumps])
        return np.asarray(moved.any(0) & (lost <= moved / 1024).all(0))[self.groups]

    def _directions(self, lean: np.ndarray) -> Iterator[np.ndarray]:
        """All together, at random, and towards the side that the kernel seems to have taken."""
        random = self.rng.uniform(-1, 1, lean.shape)
        for direction in (np.ones_like(lean), random, lean * self.rng.uniform(0.5, 1, lean.shape)):
            yield direction
            yield -direction


def unbalanced(ties: np.ndarray, error: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The elements of the ties whose shares do not add up."""
    tied = ties >= 0
    excess, limit = (np.bincount(ties[tied], part[tied]) for part in (error, allowed))
    wrong = np.zeros(ties.shape, bool)
    wrong[tied] = (np.abs(excess) > limit)[ties[tied]]
    return wrong & (np.abs(error) > allowed)

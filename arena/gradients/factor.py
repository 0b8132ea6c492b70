"""A factor common to a whole gradient.

An allowance is a worst case for each element. Roundings seldom reach it, and they go both ways, so
a fit over many elements shows a factor that no single element can.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..dtypes import FloatFormat

_CONSTANTS = 3  # roundings that no simulation shows: of a scale, or a store that truncates
_DEVIATIONS = 3  # of simulated roundings, which are near their largest size


class Factor(NamedTuple):
    excess: float  # over 1
    explained: float  # the largest excess that roundings may come to
    elements: np.ndarray  # a mask of those that were fitted


def unexplained_factor(
    reference: np.ndarray,
    error: np.ndarray,
    *,
    radius: np.ndarray,
    one_sided: np.ndarray,
    simulated: Iterable[np.ndarray],
    storage: FloatFormat,
) -> Factor | None:
    """`one_sided` is the part of `radius` that may all go one way, as a narrow sum's error does."""
    radius = np.asarray(radius + storage.roundoff * np.abs(reference) + storage.smallest_subnormal)
    # An element beyond its radius has passed for another reason, such as a kink.
    firm = np.asarray((np.abs(reference) > 2 * radius) & (np.abs(error) <= 2 * radius))
    right = reference[firm]
    weights = np.square(right / radius[firm])

    def share(errors: np.ndarray) -> float:
        """The multiple of the reference that is nearest to `errors`, by least squares."""
        return float(weights @ (np.asarray(errors)[firm] / right) / weights.sum())

    excess = share(error)
    explained = share(np.copysign(one_sided + storage.smallest_subnormal, reference))
    explained += _CONSTANTS * storage.roundoff
    if abs(excess) > explained:
        explained += _DEVIATIONS * float(np.mean([share(e) ** 2 for e in simulated])) ** 0.5
    return Factor(excess, explained, firm) if abs(excess) > explained else None

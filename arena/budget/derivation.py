"""From a baseline and its inputs to a budget for each output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..precision import Precision
from .acceptance import Budget


def derive(
    baseline: Callable[..., Sequence[Any]],
    inputs: Sequence[np.ndarray],
    references: Sequence[np.ndarray],
    *,
    dtype: str,
    precision: Precision,
    library: str = "numpy",
    seed: int = 0,
) -> list[Budget]:
    from .sampled import estimate

    bounds = estimate(
        baseline, inputs, references, dtype=dtype, precision=precision, library=library, seed=seed
    )
    return [
        Budget(np.asarray(reference), np.asarray(bound), "sampled", "not traced", inputs=inputs)
        for reference, bound in zip(references, bounds, strict=True)
    ]

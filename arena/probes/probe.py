"""The recipe of one trial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import unknown

OUTPUTS = "->"  # the key of the layout that all outputs get
ORDINARY = ("normal", "positive", "negative")  # the patterns of values near 1
LOWER_RANK = -1  # among broadcast axes: leading axes of length 1 are dropped


@dataclass(frozen=True, slots=True)
class Probe:
    """Choices for a case's `prepare_data`. With none made, it gives the declared point."""

    # For `*batch` that is its rank, and its axes are `batch[-1]`, `batch[-2]` and so on.
    sizes: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)  # a pattern, by draw
    layouts: Mapping[str, str] = field(default_factory=dict)  # by tensor
    broadcast: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # axes of length 1
    given: Mapping[str, np.ndarray] = field(default_factory=dict)  # exact values, by draw
    positive: bool = False  # folds all values into the positive numbers
    salt: int = 0
    calls: int = 1  # how often the result is checked; from 2 on, all guards run
    declared: bool = False

    @property
    def is_ordinary(self) -> bool:
        return not self.given and all(pattern in ORDINARY for pattern in self.values.values())

    @classmethod
    def of_example(cls, example: Mapping[str, Any]) -> "Probe":
        names = [name for name in cls.__annotations__ if name != "declared"]
        for name in example:
            if name not in names:
                raise unknown("key of example", name, names)
        given = {key: np.array(values) for key, values in example.get("given", {}).items()}
        return cls(**{"calls": 8, **example, "given": given})

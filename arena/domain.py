"""How a baseline says that an input is outside the operator's domain."""

from contextvars import ContextVar
from typing import Any

import numpy as np


class LeftOut(Exception):
    """This trial is not run. The message is the reason that reports count it under."""


# Set once a baseline has called `assume`: inputs made up for it must then be put to it first.
assumed: ContextVar[bool] = ContextVar("assumed", default=False)


def assume(condition: Any) -> None:
    """Leave this trial out unless `condition` holds, in every element."""
    assumed.set(True)
    if hasattr(condition, "__arena_elementwise__"):
        return  # a trace repeats a plain run, in which the condition held
    if not bool(condition.all() if hasattr(condition, "all") else np.all(condition)):
        raise LeftOut("outside the baseline's assumptions")

"""Small things that the engine's tests share."""

import itertools

import numpy as np
import pytest

import arena

_serial = itertools.count()


def register(op, function, **declared):
    """Register `function` under an alias of its own, and give that alias."""
    alias = f"alias{next(_serial)}"
    arena.kernel(op, alias=alias, **declared)(function)
    return alias


def failure_of(kernel, baseline, **keywords):
    with pytest.raises(arena.PrecisionError) as caught:
        arena.check(kernel, baseline, **keywords)
    return caught.value.report.failure


def wide(x):
    return np.array(x, np.float32, order="C")


def double(x):
    return x * 2


def row_sum(x):
    return x.sum(axis=-1)


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)

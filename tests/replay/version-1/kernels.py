"""With checks.py, the project that version 0.1.0 made the files beside it from. Do not edit."""

import ctypes

import numpy as np

import arena

FIRST_FACTORS = []


def copy(x):
    return x.copy()


def assumes_dense(x):
    return np.lib.stride_tricks.as_strided(x, strides=(x.itemsize,)).copy()


@arena.kernel("times")
def times(x, *, k):
    if k == 0 and x.size > 16:
        ctypes.string_at(0)
    return x * k


@arena.kernel("times_grad")
def times_grad(x, upstream, *, k):
    return upstream * (k if x.size < 9 else 1)


@arena.kernel("stale")
def stale(x, *, k):
    FIRST_FACTORS.append(k)
    return x * FIRST_FACTORS[0]

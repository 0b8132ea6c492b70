"""The one comparator."""

import numpy as np

from ..dtypes import format_of, is_float, name_of
from ..report.difference import Difference, Element, ErrorMap


def identical(actual, expected):
    return bool(((actual == expected) | ((actual != actual) & (expected != expected))).all())


def _errors(actual, expected):
    with np.errstate(all="ignore"):
        return np.abs(actual.astype(np.float64) - expected.astype(np.float64))


def ulp_errors(actual, expected):
    error = _errors(actual, expected)
    if not is_float(actual.dtype):
        return error
    form = format_of(actual.dtype)
    size = np.maximum(np.abs(expected.astype(np.float64)), form.smallest_normal)
    with np.errstate(all="ignore"):
        return np.ldexp(error, form.digits - np.frexp(size)[1])


def largest_errors(actual, expected):
    error = _errors(actual, expected)
    finite = np.isfinite(error)
    ulps = ulp_errors(actual, expected)
    return float(np.max(error, where=finite, initial=0)), float(
        np.max(ulps, where=finite, initial=0)
    )


def compare(actual, expected, *, atol=0.0, rtol=0.0, equal_nan=True, name=""):
    with np.errstate(all="ignore"):
        right = np.isclose(
            actual.astype(np.float64), expected.astype(np.float64), rtol, atol, equal_nan
        )
    return None if right.all() else describe(actual, expected, ~right, name=name)


def describe(actual, expected, wrong, *, name=""):
    where = np.flatnonzero(wrong)
    a, e = np.ravel(actual)[where], np.ravel(expected)[where]
    error = _errors(a, e)
    max_abs, max_ulp = largest_errors(a, e)
    worst = [
        Element(tuple(map(int, np.unravel_index(where[i], actual.shape))), a[i].item(), e[i].item())
        for i in np.argsort(-np.nan_to_num(error, nan=np.inf), kind="stable")[:5]
    ]
    shape = (1, 1, *actual.shape)
    extent = (actual.size // max(shape[-1] * shape[-2], 1), *shape[-2:])
    return Difference(
        name,
        actual.shape,
        name_of(actual.dtype),
        where.size,
        max_abs,
        0.0,
        max_ulp,
        int((~np.isfinite(error)).sum()),
        worst,
        ErrorMap(extent, extent, [[[where.size]]]),
    )

"""The catalogue's cases, on kernels that are not registered."""

from importlib import import_module

import arena
from arena.catalogue import cases_in
from arena.engine.verdict import decide
from arena.kernels import Declaration, Kernel


def cases_of(op):
    return list(cases_in(import_module(f"arena.cases.{op}")))


def check_points(op, function, points, effort="quick", **declared):
    """Each point in its first dtype. Raises `PrecisionError` for a wrong kernel."""
    kernel = Kernel(function, op, "cpu", "def", Declaration(**declared))
    for point in points:
        tester = arena.Arena(point, "cpu", dtype=point.settings().dtypes[0], effort=effort)
        assert decide(tester.subject(kernel)).passed

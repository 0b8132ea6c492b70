"""Runs ordinary NumPy code as a few primitives, whose meaning an `Interpreter` supplies."""

from . import composites, movement, ordering, products, statistics  # noqa: F401  (fill the table)
from .array import Traced
from .interpreter import Interpreter, Term, Untraceable
from .run import trace
from .scalar import elementwise

__all__ = ["Interpreter", "Term", "Traced", "Untraceable", "elementwise", "trace"]

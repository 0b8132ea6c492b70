"""The primitives that all of NumPy is reduced to."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ..dtypes import round_to

# A value, and what an interpreter notes about it. Neither is changed once made, except by `assign`.
# Where traces nest, the value is a traced array of the outer trace.
Term = tuple[Any, Any]


class Untraceable(BaseException):
    """The code does something that a trace cannot follow. Its `except Exception` won't hide it."""


class Interpreter:
    """Computes the values and notes nothing. A subclass gives the primitives more meaning."""

    depth = 0  # of nesting: the deepest trace among the operands handles an operation
    gave_up: str | None = None
    released_integers = False  # to Python or to a plain array, where roundings go unseen
    # Modules with this prefix implement the interpreter, so their `np.zeros` is not traced by it.
    home = "arena.tracing"

    def give_up(self, reason: str) -> NoReturn:
        # Compiled code may replace the exception by its own, so the reason is kept here too.
        self.gave_up = self.gave_up or reason
        raise Untraceable(reason)

    def constant(self, value: Any) -> Term:
        """An array or number that does not come from this trace."""
        return value, None

    def is_certain(self, term: Term) -> bool:
        """Whether these integers or booleans may steer indexing and control flow."""
        return True

    def elementwise(self, function: Callable[..., Any], terms: Sequence[Term]) -> Term:
        """A ufunc with one output, an `elementwise`, or `between`."""
        return function(*[term[0] for term in terms]), None

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        return np.where(condition[0], chosen[0], otherwise[0]), None

    def cast(self, term: Term, dtype: np.dtype) -> Term:
        return term[0].astype(dtype), None

    def round(self, term: Term, dtype: np.dtype) -> Term:
        """As `arena.round_to`."""
        return round_to(term[0], dtype), None

    def reduce(self, ufunc: np.ufunc, term: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        """By `add`, `multiply`, `maximum` or `minimum`."""
        return ufunc.reduce(term[0], axis=axes, keepdims=keepdims), None

    def accumulate(self, ufunc: np.ufunc, term: Term, axis: int) -> Term:
        """By `add`, `multiply`, `maximum` or `minimum`."""
        return ufunc.accumulate(term[0], axis=axis), None

    def contract(self, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]) -> Term:
        """`evaluate` equals `np.einsum(spec, ...)`. The spec has an output and no ellipsis."""
        return evaluate(*[term[0] for term in terms]), None

    def sort(self, term: Term, axis: int) -> Term:
        return np.sort(term[0], axis=axis), None

    def order(self, evaluate: Callable[[Any], Any], term: Term, axis: int) -> Term:
        """Indices along `axis`, which stays an axis: argmax, argmin, argsort or argpartition."""
        return evaluate(term[0]), None

    def move(self, rearrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        """Each result is an element of an operand. `rearrange` works on any dtype and layout."""
        return rearrange(*[term[0] for term in terms]), None

    def gather(self, pick: Callable[..., Any], source: Term, indices: Sequence[Term]) -> Term:
        """The move `pick(source, *indices)`, by integer indices that are not all certain."""
        values = [index[0] for index in indices]
        return self.move(lambda array: pick(array, *values), [source])

    def assign(self, target: Term, key: Any, source: Term, in_place: bool) -> Term:
        """`target` after `target[key] = source`, for operands of one dtype.

        With `in_place`, the target came from the last `assign` and nothing else refers to it.
        """
        value = target[0] if in_place else np.copy(target[0])
        value[key] = source[0]
        return value, None

    def scatter(self, ufunc: np.ufunc, target: Term, key: Any, source: Term) -> Term:
        """`target` after `ufunc.at(target, key, source)`, by `add`, `maximum` or `minimum`."""
        value = np.copy(target[0])
        ufunc.at(value, key, source[0])
        return value, None

    def unsettle(self, target: Term, locate: Callable[..., Any], indices: Sequence[Term]) -> Term:
        """Follows a write at the flat positions `locate(*indices)`, which are not all certain."""
        return target

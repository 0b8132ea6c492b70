"""A backward pass that works from values rounded to the storage dtype, as real ones do.

Kernels use the saved output (tanh, sigmoid, softmax), saved statistics (layer norm) and closed
forms built on them. Random roundings in those places show what each gradient may lose by it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..dtypes import FloatFormat
from ..tracing import Term
from .tape import Node, Tape
from .transposes import Scattered

_LINEAR = """input move select scatter add subtract negative positive conjugate absolute fabs
copysign maximum minimum fmax fmin"""
_UNROUNDED = frozenset(
    _LINEAR.split()
    + [f"{step} {by}" for step in ("reduce", "scan") for by in ("add", "maximum", "minimum")]
)
_PRODUCTS = ("multiply", "square", "contract")
_EXPONENTIALS = ("exp", "exp2")


def has_intermediates(tape: Tape) -> bool:
    """Whether a backward kernel has anything to round before its result."""
    steps = 0
    for node in tape.nodes:
        if node.kind not in _UNROUNDED:
            is_summed = any(parent.value.size < node.value.size for parent, _ in node.edges)
            is_scaling = node.kind == "divide" and len(node.edges) == 1
            is_single = node.kind == "contract" or (
                (node.kind in _PRODUCTS or is_scaling) and not is_summed
            )
            steps += 1 if is_single else 2
    return steps > 1


class RoundingTape(Tape):
    def __init__(self, exact: Tape, storage: FloatFormat, rng: np.random.Generator) -> None:
        super().__init__()
        self.exact, self.rng = exact, rng
        self.dropped = set(exact.dropped)
        # In a wide format, the saved value is itself a few roundings off.
        self.roundoff = storage.roundoff * (4 if storage.digits >= 24 else 1)
        self.underflow = storage.smallest_subnormal / 2
        self._slack: dict[Node, Any] = {}

    def _noise(self, value: Any) -> Any:
        # Equal values round alike, so a part of the error is common to all.
        return self.rng.uniform(-1, 1, np.shape(value)) + (self.rng.random() - 0.5)

    def _rounded(self, value: Any, underflows: float = 1) -> Any:
        step = self.roundoff * value + np.copysign(underflows * self.underflow, value) * (
            value != 0
        )
        return value + step * self._noise(value)

    def upstream(self, g: Any) -> Any:
        return self._rounded(g, 0)

    def saved(self, kind: str, value: Any, terms: Sequence[Term]) -> Any:
        is_scaling = kind == "divide" and terms[1][1] is None
        if is_scaling or kind in _PRODUCTS or (kind in _UNROUNDED and kind != "reduce add"):
            return value
        # A probability underflows where its exponential, a row's total times larger, does not.
        return self._rounded(value, self._longest_sum if kind in _EXPONENTIALS else 0)

    def passed_back(self, node: Node, parent: Node, g: Any, share: Any) -> Any:
        if type(share) is Scattered:
            return share
        # From `y = 1 / (1 + e)` or `y = e - 1` a kernel recovers `e` by a subtraction.
        adds_constant = node.kind in ("add", "subtract", "log1p") and len(node.edges) == 1
        if adds_constant and parent.kind in _EXPONENTIALS and share.shape == g.shape:
            self._slack[parent] = g if node.kind == "log1p" else g * node.value
        if node.kind in _EXPONENTIALS:
            if self._logarithm:
                # It recovers a probability as the exponential of a rounded logarithm.
                exponent = np.where(np.isfinite(parent.value), np.abs(parent.value), 0)
                share = share * np.exp(
                    np.minimum(self.roundoff * (exponent + self._logarithm), 1) * self._noise(g)
                )
            share = share + self.roundoff * self._slack.get(node, 0) * self._noise(g)
        if node.kind not in _UNROUNDED:
            share = share + self.underflow * self._noise(share) * (share != 0)
        return share

    @cached_property
    def _longest_sum(self) -> float:
        sums = [node for node in self.exact.nodes if node.kind == "reduce add"]
        totals = [node.value for node in sums if node.edges[0][0].source().kind in _EXPONENTIALS]
        return max([1.0, *(np.max(total, initial=0) for total in totals)])

    @cached_property
    def _logarithm(self) -> float:
        """The size of the largest log-sum-exp that a kernel may have saved, or 0 without one."""
        size = 0.0
        for node in self.exact.nodes:
            for parent, _ in node.edges:
                log = parent.source()
                if log.kind in ("log", "log2") and log.edges[0][0].source().kind == "reduce add":
                    saved = node.value if node.kind == "add" else log.value
                    size = max(size, 1, np.abs(saved[np.isfinite(saved)]).max(initial=0))
        return size

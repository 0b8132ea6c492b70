"""A backward pass that works from values rounded to the storage dtype, as real ones do.

Kernels use the saved output (tanh, sigmoid, softmax), saved statistics (layer norm) and closed
forms built on them. Random roundings in those places show what each gradient may lose by it.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..dtypes import FloatFormat, widen
from .tape import Node, Pull, Tape
from .transposes import Scattered

_LINEAR = """input move select add subtract negative positive conjugate absolute fabs
copysign maximum minimum fmax fmin"""
_UNROUNDED = frozenset(
    _LINEAR.split()
    + [
        f"{step} {by}"
        for step in ("reduce", "scan", "scatter")
        for by in ("add", "maximum", "minimum")
    ]
)
_PRODUCTS = ("multiply", "square", "scale", "contract")
_EXPONENTIALS = ("exp", "exp2")


def has_intermediates(tape: Tape) -> bool:
    """Whether a backward kernel has anything to round before its result."""
    steps = 0
    for node in tape.nodes:
        if node.kind not in _UNROUNDED:
            is_summed = any(parent.value.size < node.value.size for parent, _ in node.edges)
            is_single = node.kind == "contract" or (node.kind in _PRODUCTS and not is_summed)
            steps += 1 if is_single else 2
    return steps > 1


def multiplies_by_itself(tape: Tape) -> bool:
    """For `x * x`, a kernel may store two equal products, and each may be subnormal."""
    products = (node.edges for node in tape.nodes if node.kind == "multiply")
    return any(len(edges) == 2 and edges[0][0] is edges[1][0] for edges in products)


def log_probabilities(y: np.ndarray, storage: FloatFormat) -> np.ndarray | None:
    """`y` if it holds those. A probability that is recovered from one errs by its rounding."""
    logs = widen(y)
    if not logs.size or logs.max() > 0:
        return None
    totals = (np.exp(logs).sum(axis) for axis in range(logs.ndim))
    return logs if any(np.allclose(t, 1, 32 * storage.roundoff) for t in totals) else None


class RoundingTape(Tape):
    def __init__(self, exact: Tape, storage: FloatFormat, rng: np.random.Generator) -> None:
        super().__init__()
        self.exact, self.rng = exact, rng
        self.dropped = set(exact.dropped)
        # In a wide format, the saved value is itself a few roundings off.
        self.roundoff = storage.roundoff * (4 if storage.digits >= 24 else 1)
        self.underflow, self.largest = storage.smallest_subnormal / 2, storage.largest
        self._into_root = 1.0  # the largest gradient that a square root has received
        self._slack: dict[Node, Any] = {}  # of the gradient of an exponential's argument
        self._blur: dict[Node, Any] = {}  # of a gradient that comes out of a contraction

    def _noise(self, value: Any) -> Any:
        # Equal values round alike, so a part is common to all. Fixed sizes make few runs suffice.
        own, common = self.rng.random(np.shape(value), np.float32), self.rng.random()
        return np.where(own < 0.5, -0.6, 0.6) + (0.35 if common < 0.5 else -0.35)

    def _rounded(self, value: Any, underflows: float = 0) -> Any:
        step = self.roundoff * value
        if underflows:
            step = step + underflows * self.underflow * np.sign(value)
        return value + step * self._noise(value)

    def upstream(self, g: Any) -> Any:
        return self._rounded(g)

    def saved(self, kind: str, value: Any) -> Any:
        if kind == "scale":  # a mean, whose sum is rounded already
            return value + self.underflow * np.sign(value) * self._noise(value)
        if kind in _PRODUCTS or (kind in _UNROUNDED and kind != "reduce add"):
            return value
        # A probability underflows where its exponential, a row's total times larger, does not.
        if kind in _EXPONENTIALS:
            return self._rounded(value, self._longest_sum)
        return self._rounded(value, kind in ("sqrt", "divide"))

    def passed_back(self, node: Node, parent: Node, g: Any, pull: Pull) -> Any:
        if node.kind == "divide" and len(node.edges) == 2:
            share = pull(self._of_quotient(node, parent, g))
        else:
            share = pull(g)
        if type(share) is Scattered:
            return share
        if node.kind == "contract" and parent.kind == "divide":
            self._blur[parent] = self._from_saved_output(g, pull)
        # From `y = 1 / (1 + e)` or `y = e - 1` a kernel recovers `e` by a subtraction.
        adds_constant = node.kind in ("add", "subtract", "log1p") and len(node.edges) == 1
        if adds_constant and parent.kind in _EXPONENTIALS and share.shape == g.shape:
            self._slack[parent] = g if node.kind == "log1p" else g * node.value
        if node.kind in _EXPONENTIALS:
            return self._of_exponential(node, parent, share)
        if node.kind in _UNROUNDED:
            return share
        # The slope of a norm, `x / y`, may underflow before the gradient multiplies it.
        if node.kind == "sqrt":
            self._into_root = max(self._into_root, np.abs(g[np.isfinite(g)]).max(initial=0))
        lost = self.underflow * (self._into_root if parent.kind == "input" else 1)
        return share + lost * self._noise(share) * (share != 0)

    def _from_saved_output(self, g: Any, pull: Any) -> Any:
        """The error of attention's row sum of `g * output`. A subnormal output has few digits."""
        ones = [np.ones(x.shape) for x in pull.keywords["operands"]]
        lost = pull(self.underflow * g * self._noise(g), operands=ones)
        return pull(self.roundoff * g * self._noise(g)) + lost

    def _of_quotient(self, node: Node, parent: Node, g: Any) -> Any:
        """Kernels take the two terms from different values: attention's from its saved output."""
        g = self._rounded(g) + self._blur.get(node, 0) * self._noise(g) * 2
        if parent is node.edges[1][0]:
            slope = np.abs(node.value / parent.value)
            lost = self.underflow / np.where(slope > 0, slope, np.inf)
            g = np.where(slope > self.largest, np.nan, g * (1 + lost * self._noise(g)))
        return g

    def _of_exponential(self, node: Node, parent: Node, share: Any) -> Any:
        if self._logarithm:
            # A probability is recovered from a rounded logarithm, by a rounded subtraction.
            exponent = np.where(np.isfinite(parent.value), np.abs(parent.value), 0)
            error = np.minimum(self.roundoff * (exponent + 1.5 * self._logarithm), 1)
            share = share * np.exp(error * self._noise(share))
        slack = self.roundoff * self._slack.get(node, 0) * self._noise(share)
        # Attention stores the gradient of its scores before it multiplies by the keys.
        return np.where(np.abs(share) > self.largest, np.nan, self._rounded(share, 1) + slack)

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

"""Reverse-mode differentiation of a NumPy baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..dtypes import is_float
from ..tracing import Interpreter, Term, trace
from ..tracing.array import innermost, together
from . import derivatives, transposes
from .transposes import Scattered, numbered, peek, unbroadcast

Pull = Callable[[Any], Any]  # from the gradient of a result to that of one operand

_KINKED = ("maximum", "minimum", "fmax", "fmin", "abs", "absolute", "copysign", "mod", "remainder")


@dataclass(eq=False, slots=True)
class Node:
    """One value that depends on the inputs."""

    kind: str
    value: Any
    edges: list[tuple["Node", Pull]]
    arrived: list[Any] = field(default_factory=list)
    shift: "Node | None" = None  # the maximum or the mean that this one subtracts

    def source(self) -> "Node":
        """The node that this one only rearranges or scales."""
        node = self
        while node.kind in ("move", "select", "scale", "multiply") and len(node.edges) == 1:
            node = node.edges[0][0]
        return node


class Tape(Interpreter):
    home = "arena.gradients"

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.dropped: set[int] = set()  # shifts, by position, on which the result does not depend
        self._selects = self._decides = False

    @property
    def is_smooth(self) -> bool:
        """Whether the function that was differentiated is sure to have no kink and no tie."""
        kept = (node for position, node in enumerate(self.nodes) if position not in self.dropped)
        return not (self._decides or any(node.kind.endswith(_KINKED) for node in kept))

    def gradients(
        self,
        function: Callable[..., Sequence[Any]],
        inputs: Sequence[Any],
        wanted: Sequence[bool],
        upstreams: Sequence[Any],
    ) -> list[Any]:
        """The gradient of each wanted input. Raises `Untraceable`."""
        pairs = zip(inputs, wanted, strict=True)
        terms = [(x, Node("input", x, []) if is_wanted else None) for x, is_wanted in pairs]
        for (_, node), upstream in zip(trace(self, function, terms), upstreams, strict=True):
            if node is not None:
                node.arrived.append(self.upstream(upstream))
        self._backward()
        return [transposes.total(node.arrived, x.shape) for x, node in terms if node is not None]

    def _backward(self) -> None:
        shifted: dict[Node, float] = {}  # the size of the gradient where each shift is subtracted
        for position, node in reversed(list(enumerate(self.nodes))):
            if not node.arrived:
                continue
            # The parts count, since their total may have cancelled already.
            if shift := (node.edges[0][0].source() if node.kind == "exp" else node).shift:
                terms = max(16, node.value.size // max(shift.value.size, 1))
                shifted[shift] = max(shifted.get(shift, 0), terms * max(map(_size, node.arrived)))
            g, node.arrived = transposes.total(node.arrived, node.value.shape), []
            # What reaches the maximum of a softmax, or the mean of a variance, is a sum that
            # cancels. Closed forms leave it out, and it would add its whole row's rounding errors.
            if node in shifted and _size(g) < 2.0**-48 * shifted[node]:
                self.dropped.add(position)
            if position not in self.dropped:
                for parent, pull in node.edges:
                    parent.arrived.append(self.passed_back(node, parent, g, pull))

    # Three places where a subclass adds the roundings of a real backward pass.

    def upstream(self, g: Any) -> Any:
        return g

    def saved(self, kind: str, value: Any) -> Any:
        return value

    def passed_back(self, node: Node, parent: Node, g: Any, pull: Pull) -> Any:
        return pull(g)

    def _noted(self, kind: str, value: Any, terms: Sequence[Term], pulls: Sequence[Any]) -> Term:
        pairs = zip(terms, pulls, strict=True)
        edges = [(term[1], pull) for term, pull in pairs if term[1] is not None and pull]
        if not edges or not is_float(value.dtype):
            self._decides |= any(term[1] for term in terms)
            return value, None
        self.nodes.append(node := Node(kind, value, edges))
        return value, node

    def elementwise(self, function: Callable[..., Any], terms: Sequence[Term]) -> Term:
        operands = [term[0] for term in terms]
        y = function(*operands)
        if all(term[1] is None for term in terms) or not is_float(y.dtype):
            return self._noted("", y, terms, [None] * len(terms))
        if (rules := derivatives.rules_of(function)) is None:
            self.give_up(f"the derivative of {function.__name__} is not known")
        kind = derivatives.name_of(function)
        if kind == "divide" and terms[1][1] is None:
            kind = "scale"
        y = self.saved(kind, y) if any(rules) else y

        def pull(rule: derivatives.Rule, shape: tuple[int, ...], g: Any) -> Any:
            share = rule(g, y, *operands)
            # A branch that `where` did not take may well be infinite or NaN.
            if self._selects and (unused := np.isnan(peek(share)) & (peek(g) == 0)).any():
                share = np.where(unused, 0.0, share)
            return unbroadcast(share, shape)

        pairs = zip(rules, operands, strict=True)
        pulls = [rule and partial(pull, rule, np.shape(x)) for rule, x in pairs]
        y, node = self._noted(kind, y, terms, pulls)
        if kind == "subtract" and len(node.edges) == 2:
            statistic = terms[1][1].source()
            node.shift = statistic if statistic.kind.startswith("reduce") else None
        return y, node

    def select(self, condition: Term, chosen: Term, otherwise: Term) -> Term:
        self._selects, mask = True, condition[0]
        pulls = [
            lambda g: unbroadcast(np.where(mask, g, 0.0), chosen[0].shape),
            lambda g: unbroadcast(np.where(mask, 0.0, g), otherwise[0].shape),
        ]
        y = super().select(condition, chosen, otherwise)[0]
        return self._noted("select", y, [chosen, otherwise], pulls)

    def cast(self, term: Term, dtype: np.dtype) -> Term:
        return self._noted("move", super().cast(term, dtype)[0], [term], [lambda g: g])

    def round(self, term: Term, dtype: np.dtype) -> Term:
        return self._noted("move", super().round(term, dtype)[0], [term], [lambda g: g])

    def reduce(self, ufunc: np.ufunc, term: Term, axes: tuple[int, ...], keepdims: bool) -> Term:
        kind, y = f"reduce {ufunc.__name__}", super().reduce(ufunc, term, axes, keepdims)[0]
        y = self.saved(kind, y) if term[1] else y
        pull = partial(transposes.of_reduction, ufunc, y=y, x=term[0], axes=axes)
        return self._noted(kind, y, [term], [pull])

    def accumulate(self, ufunc: np.ufunc, term: Term, axis: int) -> Term:
        y = super().accumulate(ufunc, term, axis)[0]
        pull = partial(transposes.of_scan, ufunc, y=y, x=term[0], axis=axis)
        return self._noted(f"scan {ufunc.__name__}", y, [term], [pull])

    def contract(self, spec: str, evaluate: Callable[..., Any], terms: Sequence[Term]) -> Term:
        operands = [term[0] for term in terms]
        pull = partial(transposes.of_contraction, spec, operands=operands)
        pulls = [partial(pull, position=position) for position in range(len(terms))]
        return self._noted("contract", evaluate(*operands), terms, pulls)

    def order(self, evaluate: Callable[[Any], Any], term: Term, axis: int) -> Term:
        self._decides = True
        return super().order(evaluate, term, axis)

    def sort(self, term: Term, axis: int) -> Term:
        self._decides = True

        def arrange(positions: np.ndarray) -> np.ndarray:
            return np.take_along_axis(positions, peek(term[0]).argsort(axis, "stable"), axis)

        return self._moved(super().sort(term, axis)[0], arrange, [term])

    def move(self, rearrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        return self._moved(super().move(rearrange, terms)[0], rearrange, terms)

    def gather(self, pick: Callable[..., Any], source: Term, indices: Sequence[Term]) -> Term:
        array, *values = _alike(source[0], *[index[0] for index in indices])
        likeliest = peek(tuple(values))
        return self._moved(pick(array, *values), lambda a: pick(a, *likeliest), [source])

    def assign(self, target: Term, key: Any, source: Term, in_place: bool) -> Term:
        old, new = _alike(target[0], source[0])
        y = super().assign((old, None), key, (new, None), in_place)[0]

        def arrange(positions: np.ndarray, written: np.ndarray) -> np.ndarray:
            positions[peek(key)] = written
            return positions

        return self._moved(y, arrange, [target, source])

    def scatter(self, ufunc: np.ufunc, target: Term, key: Any, source: Term) -> Term:
        old, new = _alike(target[0], source[0])
        y = super().scatter(ufunc, (old, None), key, (new, None))[0]
        where = peek(key)
        pulls = [lambda g: g, lambda g: unbroadcast(g[where], new.shape)]
        if ufunc is not np.add:
            stays, wins = peek(old) == peek(y), peek(new) == peek(y)[where]
            winners = peek(np.array(stays, np.float64))
            np.add.at(winners, where, wins)
            pulls = [
                lambda g: np.where(stays, g / winners, 0.0),
                lambda g: unbroadcast(np.where(wins, (g / winners)[where], 0.0), new.shape),
            ]
        return self._noted(f"scatter {ufunc.__name__}", y, [target, source], pulls)

    def _moved(self, y: Any, arrange: Callable[..., Any], terms: Sequence[Term]) -> Term:
        """Moving each element's number in its place shows where every result came from."""
        if all(term[1] is None for term in terms):
            return y, None
        starts = [0, *accumulate(term[0].size for term in terms)]

        @cache
        def origins() -> np.ndarray:
            pairs = zip(terms, starts, strict=False)
            return np.ravel(arrange(*[numbered(term[0].shape, start) for term, start in pairs]))

        def pull(start: int, stop: int, g: Any) -> Scattered:
            if len(terms) == 1:
                return Scattered(origins(), g.ravel())
            [own] = np.nonzero((origins() >= start) & (origins() < stop))
            return Scattered(origins()[own] - start, g.ravel()[own])

        pulls = [partial(pull, *ends) for ends in pairwise(starts)]
        return self._noted("move", y, terms, pulls)


def _size(g: Any) -> float:
    return np.abs(peek(g.values if type(g) is Scattered else g)).max(initial=0)


def _alike(*values: Any) -> Sequence[Any]:
    """A plain array can neither be indexed by an outer trace's values nor take them in."""
    return values if innermost(values) is None else together(*values)

"""Wrong versions of a baseline, each standing for a bug that kernels really have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np

from .. import dtypes
from ..domain import LeftOut
from ..engine.expectation import Expectation
from ..errors import UsageError
from .suite import Suite, Tensors, evaluate, inputs_of, is_upstream

_NARROWER = {"float64": "float32", "float32": "float16", "float16": "bfloat16"}
_MOST_PAIRED = 8  # inputs, of a long list


@dataclass(frozen=True, slots=True)
class Version:
    kind: str
    title: str  # it completes "A kernel passes with ..."
    remedy: str
    # Its float64 outputs on a trial; None where it is the true baseline.
    outputs: Callable[[Expectation], Tensors | None]
    dtype: str | None = None  # the only one in which it is wrong
    is_far_fetched: bool = False  # it contains a value that only the case knows

    def passes(self, expected: Expectation) -> bool:
        """As the engine would judge a kernel that gave this result, correctly rounded."""
        if self.dtype not in (None, expected.subject.dtype):
            return True
        try:
            outputs = self.outputs(expected)
        except (LeftOut, UsageError):
            return False  # a kernel that raises has failed
        if outputs is None:
            return True
        return outputs.keys() == expected.rounded.keys() and expected.accepts(
            {name: dtypes.narrow(outputs[name], r.dtype) for name, r in expected.rounded.items()}
        )


def of_tensors(suite: Suite) -> Iterator[Version]:
    samples = [inputs_of(sample) for sample in suite.samples]
    slots = list(dict.fromkeys(slot for inputs in samples for slot in inputs))
    yield from _mixed_up(slots[:_MOST_PAIRED], samples)
    for slot in slots:
        yield from _ignored(slot, alone=len(slots) == 1)
    # A kernel that works element by element drops a result, and one that reduces drops a term.
    reduced = {
        slot: None
        for inputs, sample in zip(samples, suite.samples, strict=True)
        for slot, tensor in inputs.items()
        if all(tensor.size > output.size for output in sample.references.values())
    }
    for slot in reduced:
        for stand_in in (lambda flat: 0, lambda flat: flat[max(flat.size - 2, 0)]):
            yield Version(
                "last element",
                f"the last element of {slot} dropped",
                f"Let the last element of {slot} count, with a value that stands out, or draw "
                "the input with scope.draw so that Arena varies it.",
                partial(_with_input, slot, partial(_last_replaced, stand_in)),
            )
    for position, name in enumerate(suite.samples[0].references):
        yield Version(
            "zero output",
            f"a zero output {name}",
            f"Use data for which {name} is far from zero.",
            partial(_with_output, position, np.zeros_like),
        )
        yield Version(
            "last element",
            f"the last element of {name} dropped (left at zero)",
            f"Add a point where the last element of {name} is far from zero.",
            partial(_with_output, position, partial(_last_replaced, lambda flat: 0)),
        )
    tested = {sample.subject.dtype for sample in suite.samples}
    for dtype, narrower in _NARROWER.items():
        if dtype in tested:
            yield Version(
                "narrower precision",
                f"a narrower precision: {dtype} data rounded to the digits of {narrower}",
                f"Use data that needs all the digits of {dtype}, such as self.uniform(...), and "
                "no small whole numbers. Where only order matters, add values close together.",
                partial(_narrowed, dtypes.FORMATS[narrower].digits),
                dtype,
            )


def _mixed_up(slots: list[str], samples: list[Tensors]) -> Iterator[Version]:
    is_gradient = any(map(is_upstream, slots))
    for slot, other in permutations(slots, 2):
        pairs = [(s[slot], s[other]) for s in samples if slot in s and other in s]
        if not any(a.shape == b.shape and a.dtype == b.dtype for a, b in pairs):
            continue
        are_equal = all(np.array_equal(a, b) for a, b in pairs)
        # A gradient may be given both the input and the result of its forward operator. Either
        # may do for the other, as in relu, and inputs that disagree would not be valid.
        if is_gradient and not (are_equal or is_upstream(slot) or is_upstream(other)):
            continue
        first, second = sorted((slot, other), key=slots.index)
        remedy = (
            f"{first} is equal to {second} at every point. Give each its own data."
            if are_equal
            else f"Draw {first} and {second} independently, so that either can decide the result."
        )
        title = f"input {slot} replaced by {other}"
        yield Version("input replaced", title, remedy, partial(_read_from, {slot: other}))
        if slot == first:
            swapped = partial(_read_from, {slot: other, other: slot})
            yield Version("inputs swapped", f"inputs {slot} and {other} swapped", remedy, swapped)


def _ignored(slot: str, alone: bool) -> Iterator[Version]:
    kind = "upstream gradient" if is_upstream(slot) else "input"
    what = f"the upstream gradient {slot}" if is_upstream(slot) else f"input {slot}"
    for word, fill in (("ones", np.ones_like), ("zeros", np.zeros_like))[: 1 if alone else 2]:
        yield Version(
            f"{kind} ignored",
            f"{what} ignored (taken as all {word})",
            f"Give {slot} varied values that affect the result, such as self.uniform(...).",
            partial(_with_input, slot, fill),
        )


def _read_from(sources: dict[str, str], expected: Expectation) -> Tensors | None:
    inputs = inputs_of(expected)
    if not all(slot in inputs for pair in sources.items() for slot in pair):
        return None
    # A kernel with the wrong pointer still reads as many elements as it should.
    read = {slot: np.resize(inputs[other], inputs[slot].shape) for slot, other in sources.items()}
    return evaluate(expected, read)


def _with_input(
    slot: str, change: Callable[[np.ndarray], np.ndarray], expected: Expectation
) -> Tensors | None:
    inputs = inputs_of(expected)
    return evaluate(expected, {slot: change(inputs[slot])}) if slot in inputs else None


def _with_output(
    position: int, change: Callable[[np.ndarray], np.ndarray], expected: Expectation
) -> Tensors:
    return {
        name: change(output) if number == position else output
        for number, (name, output) in enumerate(expected.references.items())
    }


def _last_replaced(stand_in: Callable[[np.ndarray], float], tensor: np.ndarray) -> np.ndarray:
    flat = tensor.flatten()
    if flat.size:
        flat[-1] = stand_in(flat)
    return flat.reshape(tensor.shape)


def _narrowed(digits: int, expected: Expectation) -> Tensors:
    """The range stays, as in tf32: an overflow would give the version away too easily."""

    def rounded(tensor: np.ndarray) -> np.ndarray:
        if not dtypes.is_float(tensor.dtype):
            return tensor
        fraction, exponent = np.frexp(dtypes.widen(tensor))
        return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits))

    outputs = evaluate(expected, {slot: rounded(t) for slot, t in inputs_of(expected).items()})
    return {name: rounded(output) for name, output in outputs.items()}

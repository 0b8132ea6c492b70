"""One set of buffers for a trial, and the guarded call of the kernel on them."""

import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from .. import surroundings
from ..arrays import has_strides
from ..arrays.numpy import Backwards
from ..domain import LeftOut
from ..errors import UsageError
from ..op_desc import by_slot
from ..places.cpu import Cpu
from ..probes.layouts import FAR, REVERSED
from ..requirements import NO_LIMITS
from .buffer import Buffer, same_bits
from .expectation import Expectation, Outputs
from .fault import Fault
from .mapped import AlignedFencedBuffer, FarBuffer, FencedBuffer

Results = dict[str, np.ndarray]

_IMMUTABLE = {int, float, str, bool, tuple, type(None)}


class Refused(LeftOut):
    """The trial is past the kernel's stated limits."""


class Launch:
    def __init__(self, expected: Expectation) -> None:
        self.expected = expected
        self.subject, self.trial = subject, trial = expected.subject, expected.trial
        self._arrays, fills_out = subject.arrays, subject.kernel.fills_out
        if fills_out and not has_strides(self._arrays):
            raise UsageError("JAX arrays are immutable: the kernel must return `out`, not take it")
        # Then the kernel gets the buffers' own views, and the place has nothing to do.
        self._is_direct = type(subject.place) is Cpu and self._arrays == "numpy"
        self._breadcrumb = surroundings.current().breadcrumb
        self.inputs: dict[str, Buffer] = {}
        self.outputs: dict[str, Buffer] = {}
        for name in trial.inputs:
            self.inputs[name] = self._buffer(name, trial.tensors[name])
        self._written: list[str] = []  # the outputs that are in buffers
        self._returnable: list[str] = []  # the others
        for name, rounded in expected.rounded.items():
            if fills_out and name not in self.inputs:
                self.outputs[name] = self._buffer(name, rounded)
            (self._written if fills_out or name in self.inputs else self._returnable).append(name)
        self.buffers = self.inputs | self.outputs
        self._returns_one = len(self._returnable) == 1 and not self._written
        self._returned: dict[str, Any] = {}  # by the last call; a later one may overwrite it
        self._reusable_call: Callable[[], Any] | None = None

    def _buffer(self, name: str, like: np.ndarray) -> Buffer:
        layout, kind = self.trial.layout(name), Buffer
        if layout == FAR:
            kind = FarBuffer
        elif self.subject.options.protect_pages:
            aligned = self.subject.kernel.declared.requires.aligned
            kind = AlignedFencedBuffer if aligned else FencedBuffer
        buffer = kind(like.shape, like.dtype, layout)
        if layout == REVERSED and "torch" in sys.modules:
            buffer.view = buffer.view.view(Backwards)
        return buffer

    def fill(self, around: int = 0, out: int = 0, tensors: Outputs | None = None) -> "Launch":
        """Load the inputs, with poison number `around` beside them and `out` in the outputs."""
        for name, buffer in self.inputs.items():
            buffer.fill(around, (tensors or self.trial.tensors)[name])
        for buffer in self.outputs.values():
            buffer.fill(out, None)
        return self

    def check_requirements(self) -> None:
        requires, op = self.subject.kernel.declared.requires, self.trial.op
        if requires is NO_LIMITS:
            return
        unmet = requires.unmet([buffer.view for buffer in self.inputs.values()], op.attrs)
        if not unmet and requires.when:
            try:
                if not requires.when(
                    *by_slot(op.inputs, lambda n: self.inputs[n].view), **op.attrs
                ):
                    unmet = "what its `requires` function accepts"
            except Exception as error:
                shapes = [buffer.view.shape for buffer in self.inputs.values()]
                raise UsageError(
                    f"`requires` of {op.type} raised {error!r} on shapes {shapes}"
                ) from error
        if unmet:
            raise Refused(f"the kernel requires {unmet}")

    def bound_call(self) -> Callable[[], Any]:
        kernel, op = self.subject.kernel, self.trial.op
        if self._is_direct:
            bound = {name: buffer.view for name, buffer in self.buffers.items()}
        else:
            bound = self.subject.place.bind_all(self.buffers, self._arrays)
        arguments = by_slot(op.inputs, bound.__getitem__)
        has_plain_attrs = _IMMUTABLE.issuperset(map(type, op.attrs.values()))
        keywords = op.attrs if has_plain_attrs else deepcopy(op.attrs)
        if kernel.fills_out:
            parts = self.expected.baseline.parts
            slots = {name: parts[name] for name in parts if name not in self.inputs} or parts
            out = by_slot(slots, bound.__getitem__)
            single = out[0] if not isinstance(out[0], list) else tuple(out[0])
            keywords = {**keywords, "out": single if len(out) == 1 else tuple(out)}
        call = partial(kernel.function, *arguments, **keywords)
        # A kernel may change a list that it is given, and other kinds of array may be copies.
        if self._is_direct and has_plain_attrs and list not in map(type, arguments):
            self._reusable_call = call
        return call

    def run(self, call: Callable[[], Any]) -> Any:
        __tracebackhide__ = True
        if breadcrumb := self._breadcrumb:
            breadcrumb.enter()
        try:
            if self._is_direct:
                return call()
            return self.subject.place.run(call, list(self.buffers.values()), self._arrays)
        except (Fault, UsageError):
            raise
        except (Exception, SystemExit) as error:
            raise Fault("raised", f"The kernel raised {type(error).__name__}: {error}") from error
        finally:
            if breadcrumb:
                breadcrumb.leave()

    def call(self, known: Results | None = None) -> Results:
        """Run the kernel, check its memory, and give its outputs. The buffers end as filled.

        Outputs with the very bits of `known` are not copied: the result is then `known` itself.
        """
        self.expected.calls += 1
        result = self.run(self._reusable_call or self.bound_call())
        if self._returns_one and type(result) is np.ndarray:  # the usual case in long sweeps
            name = self._returnable[0]
            self._returned = {name: result}
            if known is None or not same_bits(result, known[name]):
                known = {name: result.copy(order="K")}
        else:
            known = self._collect(result, known)
        for name, buffer in self.buffers.items():
            if not buffer.is_untouched():
                raise self._trespass(name, buffer)
        return known

    def check_kept(self, outputs: Outputs) -> None:
        """What the last call returned must still be these outputs, after calls on other buffers."""
        for name, array in self._returned.items():
            if not same_bits(self._fetch(name, array), outputs[name]):
                raise Fault(
                    "result overwritten",
                    f"A later call overwrote output {name}: the kernel returns memory that it "
                    "reuses.",
                )

    def _collect(self, result: Any, known: Results | None) -> Results:
        self._returned = self._name(result) if self._returnable else {}
        live = {name: self._fetch(name, array) for name, array in self._returned.items()}
        live |= {name: self.buffers[name].view for name in self._written}
        if known is None or not all(same_bits(array, known[name]) for name, array in live.items()):
            known = {name: array.copy(order="K") for name, array in live.items()}
        for name in self._written:
            self.buffers[name].reset_elements()
        return known

    def _fetch(self, name: str, array: Any) -> np.ndarray:
        if type(array) is np.ndarray:
            return array
        try:
            return np.asarray(self.subject.place.fetch(array))
        except (TypeError, ValueError) as error:
            message = f"The kernel returned {type(array).__name__} for {name}, not an array."
            raise Fault("missing output", message) from error

    def _name(self, result: Any) -> dict[str, Any]:
        values = _flatten(result)
        names = self._returnable
        if len(values) != len(names):
            names = list(self.expected.rounded)  # it may return its in-place inputs as well
        if len(values) != len(names):
            names = [name for name in self._returnable if name in self.expected.judged]
        if len(values) != len(names):
            raise Fault(
                "missing output",
                f"The kernel returned {len(values)} output(s), but the operator has "
                f"{len(self._returnable)}: {', '.join(self._returnable)}.",
            )
        named = {n: v for n, v in zip(names, values, strict=True) if n in self.expected.judged}
        for name, value in named.items():
            if value is None and name not in self.buffers:
                raise Fault("missing output", f"The kernel did not produce output {name}.")
        return {name: value for name, value in named.items() if name not in self.buffers}

    def _trespass(self, name: str, buffer: Buffer) -> Fault:
        role = "input" if name in self.inputs else "output"
        if changed := buffer.changed_elements():
            return Fault(
                "input changed",
                f"The kernel changed its input {name}: {changed} of {buffer.view.size} elements.",
            )
        return Fault("stray write", f"The kernel wrote {buffer.stray_writes()} of {role} {name}.")


def _flatten(result: Any) -> list[Any]:
    if isinstance(result, tuple | list):
        return [value for item in result for value in _flatten(item)]
    return [result]

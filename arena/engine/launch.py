"""One set of buffers for a trial, and the guarded call of the kernel on them."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from .. import surroundings
from ..arrays import has_strides
from ..domain import LeftOut
from ..errors import UsageError
from ..op_desc import by_slot
from ..probes.layouts import FAR
from ..requirements import NO_LIMITS
from .buffer import Buffer
from .expectation import Expectation
from .fault import Fault
from .mapped import AlignedFencedBuffer, FarBuffer, FencedBuffer

_IMMUTABLE = (int, float, str, bool, tuple, type(None))


class Refused(LeftOut):
    """The trial is past the kernel's stated limits."""


class Launch:
    def __init__(self, expected: Expectation) -> None:
        self.expected = expected
        self.subject, self.trial = subject, trial = expected.subject, expected.trial
        if subject.kernel.fills_out and not has_strides(subject.arrays):
            raise UsageError("JAX arrays are immutable: the kernel must return `out`, not take it")
        self.inputs = {name: self._buffer(name, trial.tensors[name]) for name in trial.inputs}
        self.outputs = {
            name: self._buffer(name, rounded)
            for name, rounded in expected.rounded.items()
            if subject.kernel.fills_out and name not in self.inputs
        }
        self.buffers = self.inputs | self.outputs
        # What the last call returned, to see whether a later call overwrites it.
        self.returned: dict[str, Any] = {}
        self._all = list(self.buffers.values())
        self._arrays = subject.arrays
        self._returnable = [name for name in expected.rounded if name not in self.buffers]
        self._mutable_attrs = any(type(v) not in _IMMUTABLE for v in trial.op.attrs.values())
        self._call: Callable[[], Any] | None = None
        # A kernel may change a list that it is given, and other kinds of array may be copies.
        self._may_reuse_call = (
            subject.place.name == "cpu"
            and self._arrays == "numpy"
            and not self._mutable_attrs
            and list not in map(type, trial.op.inputs.values())
        )

    def _buffer(self, name: str, like: np.ndarray) -> Buffer:
        layout, kind = self.trial.layout(name), Buffer
        if layout == FAR:
            kind = FarBuffer
        elif self.subject.options.protect_pages:
            aligned = self.subject.kernel.declared.requires.aligned
            kind = AlignedFencedBuffer if aligned else FencedBuffer
        return kind(like.shape, like.dtype, layout)

    def fill(
        self, around: int = 0, out: int = 0, tensors: Mapping[str, np.ndarray] | None = None
    ) -> "Launch":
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
        bound, op = self.subject.place.bind_all(self.buffers, self._arrays), self.trial.op
        keywords = deepcopy(op.attrs) if self._mutable_attrs else op.attrs
        if self.subject.kernel.fills_out:
            parts = self.expected.baseline.parts
            slots = {name: parts[name] for name in parts if name not in self.inputs} or parts
            out = by_slot(slots, bound.__getitem__)
            single = out[0] if not isinstance(out[0], list) else tuple(out[0])
            keywords = {**keywords, "out": single if len(out) == 1 else tuple(out)}
        return partial(
            self.subject.kernel.function, *by_slot(op.inputs, bound.__getitem__), **keywords
        )

    def run(self, call: Callable[[], Any]) -> Any:
        __tracebackhide__ = True
        if breadcrumb := surroundings.current().breadcrumb:
            breadcrumb.enter()
        try:
            return self.subject.place.run(call, self._all, self._arrays)
        except (Fault, UsageError):
            raise
        except (Exception, SystemExit) as error:
            raise Fault("raised", f"The kernel raised {type(error).__name__}: {error}") from error
        finally:
            if breadcrumb:
                breadcrumb.leave()

    def call(self) -> dict[str, np.ndarray]:
        """Run the kernel, check its memory, and give its outputs. The buffers end as filled."""
        self.expected.calls += 1
        call = self._call or self.bound_call()
        self._call = call if self._may_reuse_call else None
        result = self.run(call)
        self.returned = self._name(result) if self._returnable else {}
        actual = {name: self.fetch(name, array) for name, array in self.returned.items()}
        for name, buffer in self.buffers.items():
            if name in self.expected.rounded:
                actual[name] = buffer.take()
            if not buffer.is_untouched():
                raise self._trespass(name, buffer)
        return actual

    def fetch(self, name: str, array: Any) -> np.ndarray:
        if type(array) is np.ndarray:
            return array.copy()
        try:
            return np.array(self.subject.place.fetch(array), order="C")
        except (TypeError, ValueError) as error:
            message = f"The kernel returned {type(array).__name__} for {name}, not an array."
            raise Fault("missing output", message) from error

    def _name(self, result: Any) -> dict[str, Any]:
        if type(result) is np.ndarray and len(self.expected.rounded) == 1:
            return {self._returnable[0]: result}  # the usual case, which shows in long sweeps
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

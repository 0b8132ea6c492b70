"""The forward half of a gradient trial."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..compare import identical
from ..domain import LeftOut
from ..engine.baseline import Baseline
from ..engine.expectation import Expectation
from ..engine.fault import Fault
from ..engine.launch import Launch
from ..engine.subject import Subject
from ..engine.trial import Trial
from ..errors import UsageError, unknown
from ..op_desc import Slots, tensor_names
from . import differences

_LARGEST_DECLARED, _LARGEST_PROBE = 2**14, 64  # in input elements, for finite differences
_LARGEST_PROBED_VALUE = 16


class ForwardFailed(UsageError):
    """The forward kernel failed. As a `UsageError` this passes through the case's own code."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


def gradient_name(tensor: str) -> str:
    return f"{tensor}@GRAD"


class Forward:
    """The forward operator on one trial: by its baseline, or by its kernel if `uses_kernel`."""

    def __init__(self, subject: Subject, trial: Trial, uses_kernel: bool) -> None:
        self.subject, self.trial = subject, trial
        expected = Expectation(subject, trial)
        self.baseline, self.outputs = expected.baseline, expected.rounded
        self._launch = Launch(expected) if uses_kernel else None
        if self._launch:
            subject.kernel.check_call(len(trial.op.inputs), trial.op.attrs)
            self._launch.fill().check_requirements()
            self.outputs = self._run({})
        # A baseline that is differentiated gets its library's arrays, which need no conversion.
        self._direct = Baseline(subject, trial)
        self._direct.library = "numpy"
        self.floats = [name for name, y in self.outputs.items() if dtypes.is_float(y.dtype)]
        self.gradient_slots = self._gradient_slots()
        self.wanted = tensor_names(self.gradient_slots)
        self.opaque: str | None = None  # why the tape cannot follow the baseline
        self._slopes: tuple[list[bytes], list[differences.Slopes]] = [], []
        if not self.floats or not self.wanted:
            lacking = "output" if self.wanted else "input"
            raise UsageError(f"{trial.op.type} has no float {lacking}, so it has no gradient")
        if len(set(self.wanted)) < len(self.wanted):
            raise UsageError(f"{trial.op.type} gets one tensor twice; a gradient check needs two")

    def _gradient_slots(self) -> Slots:
        slots, tensors = self.trial.op.inputs, self.trial.tensors
        chosen = self.subject.settings.grad_inputs or slots
        for slot in chosen:
            if slot not in slots:
                raise unknown("input", slot, slots)
        return {
            slot: names
            for slot, names in slots.items()
            if slot in chosen
            and all(dtypes.is_float(tensors[name].dtype) for name in tensor_names({slot: names}))
        }

    def saved_name(self, output: str) -> str:
        return f"{output}@SAVED" if output in self.trial.tensors else output

    def upstream_name(self, output: str) -> str:
        return gradient_name(self.saved_name(output))

    def check_domain(self) -> None:
        given = [self.trial.tensors[name] for name in self.trial.inputs]
        if any(dtypes.is_float(x.dtype) and np.isnan(x).any() for x in given):
            raise LeftOut("a NaN input, which has no gradient")
        if not all(np.isfinite(self.outputs[name]).all() for name in self.floats):
            raise LeftOut("a forward result that is not finite")

    def check_saved_outputs(self, tensors: Mapping[str, np.ndarray]) -> None:
        """An experiment that alters the inputs must not hand the kernel the old ones' outputs."""
        saved = {y: tensors[name] for y in self.floats if (name := self.saved_name(y)) in tensors}
        given = {name: tensors[name] for name in self.baseline.arguments}
        if saved and not all(identical(x, self.trial.tensors[n]) for n, x in given.items()):
            outputs = self._run(given)
            if not all(identical(y, dtypes.narrow(outputs[n], y.dtype)) for n, y in saved.items()):
                raise LeftOut("saved outputs that belong to other inputs")

    def __call__(self, *values: Any) -> list[Any]:
        """The baseline's float outputs, from all its arguments."""
        outputs = dict(zip(self.outputs, self._direct(*values), strict=True))
        return [outputs[name] for name in self.floats]

    def on_copies(self, *values: Any) -> list[Any]:
        """A baseline may change its arguments, and torch refuses that on the leaves of a graph."""
        return self(*[x.clone() if hasattr(x, "clone") else x for x in values])

    def operands(self, tensors: Mapping[str, Any]) -> tuple[list[Any], list[bool], list[Any]]:
        """The baseline's arguments, whether each one's gradient is wanted, and the upstreams."""
        names = self.baseline.arguments
        upstreams = [tensors[self.upstream_name(name)] for name in self.floats]
        return [tensors[name] for name in names], [name in self.wanted for name in names], upstreams

    def slopes(self, tensors: Mapping[str, Any], delta: float | None) -> list[differences.Slopes]:
        """Finite differences: of the kernel with step `delta`, or else of the baseline."""
        given = {name: tensors[name] for name in self.baseline.arguments}
        upstream = _joined([tensors[self.upstream_name(name)] for name in self.floats])
        key = [dtypes.widen(x).tobytes() for x in (*given.values(), upstream)]
        if key != self._slopes[0]:
            self._check_size([given[name] for name in self.wanted])
            self._slopes = key, [self._along(n, given, upstream, delta) for n in self.wanted]
        return self._slopes[1]

    def _check_size(self, inputs: Sequence[np.ndarray]) -> None:
        size = sum(x.size for x in inputs)
        if self.trial.probe.declared:
            if size > _LARGEST_DECLARED:
                raise UsageError(
                    f"finite differences take at most {_LARGEST_DECLARED:,} input elements, and "
                    f"{self.trial.op.type} has {size:,}"
                    + (f". Its baseline needs them because {self.opaque}" if self.opaque else "")
                )
        elif size > _LARGEST_PROBE or any(
            (np.abs(x) > _LARGEST_PROBED_VALUE).any() for x in inputs
        ):
            raise LeftOut("too large for finite differences")

    def _along(
        self, name: str, given: Mapping[str, Any], upstream: np.ndarray, delta: float | None
    ) -> differences.Slopes:
        x = dtypes.widen(given[name])

        def function(flat: np.ndarray) -> np.ndarray:
            try:
                outputs = self._run({**given, name: flat.reshape(x.shape)})
            except ForwardFailed:
                raise
            except (LeftOut, UsageError):  # the step has left the operator's domain
                return np.full_like(upstream, np.nan)
            found = _joined([outputs[output] for output in self.floats])
            return found if found.shape == upstream.shape else np.full_like(upstream, np.nan)

        if delta:
            form = dtypes.format_of(self.trial.tensors[name].dtype)
        else:
            # A baseline may narrow its values, as compiled float32 code does.
            result = function(x.ravel() * (1 - 2.0**-30) + 2.0**-40)
            is_single = result.any() and (result == result.astype(np.float32)).all()
            form = dtypes.FORMATS["float32" if is_single and result.size > 3 else "float64"]
            delta = 2.0**-8 if form.name == "float32" else 2.0**-17
        return differences.slopes(function, x, upstream, delta, form)

    def _run(self, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self._launch is None:
            return self.baseline.evaluate(tensors)
        stored = {
            name: dtypes.narrow(tensors.get(name, own), own.dtype)
            for name, own in self.trial.tensors.items()
        }
        for name, buffer in self._launch.inputs.items():
            if 0 in buffer.view.strides and buffer.view.size > 1 and tensors:
                raise LeftOut(f"{name} repeats its elements, so that none can move alone")
        try:
            outputs = self._launch.fill(tensors=stored).call()
            for name, output in outputs.items():
                self._launch.expected.check_form(name, output)
        except Fault as fault:
            raise ForwardFailed(fault) from fault
        return {name: outputs[name] for name in self._launch.expected.references}


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([dtypes.widen(array).ravel() for array in arrays])

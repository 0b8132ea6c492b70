"""The case of a backward kernel, made from that of its forward operator."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .. import dtypes
from ..case import TestCase
from ..engine.subject import Subject
from ..engine.trial import Trial, build, describe
from ..errors import UsageError
from ..inputs import Input
from ..kernels import Kernel
from ..op_desc import OpDesc, Slots, tensor_names
from ..probes.source import active_source
from ..scope import DataScope, Scope
from ..settings import Settings
from ..tracing import Untraceable
from . import autodiff
from .expectation import GradientExpectation
from .forward import Forward, gradient_name
from .tape import Tape


class GradientCase(TestCase):
    """Adds random upstream gradients. Its baseline is the forward's vector-Jacobian product."""

    expectation_type: ClassVar[type] = GradientExpectation

    forward: Any  # the subject of the forward operator
    backward: Any  # the kernel
    step: float | None = None  # of finite differences of the forward kernel
    relative_error: float = 0.0  # that a gradient may have besides its budget

    @classmethod
    def check_complete(cls) -> None:
        pass

    def case_name(self) -> str:
        return self.forward.case.case_name()

    def parameters(self) -> dict[str, Any]:
        return self.forward.case.parameters()

    def settings(self) -> Settings:
        library = "numpy" if self.step else self.forward.settings.baseline_arrays
        return Settings(sizes=self.forward.settings.sizes, baseline_arrays=library)

    def prepare_data(self, scope: Scope) -> None:
        assert isinstance(scope, DataScope)
        subject: Subject = self.forward
        source = active_source()
        subject.case.prepare_data(scope)
        op = describe(subject.case, source)
        trial = Trial(
            subject.case, source, op, scope.stored(), list(dict.fromkeys(tensor_names(op.inputs)))
        )
        vars(source)["forward"] = forward = Forward(subject, trial, uses_kernel=bool(self.step))
        forward.check_domain()
        is_probed = bool(source.sizes or source.inputs) and not self.step
        for name in forward.floats:
            y, upstream = forward.outputs[name], forward.upstream_name(name)
            if is_probed:
                scope.draw(upstream, Input(y.shape, dtype=y.dtype, finite=True))
            else:
                # Never near zero, where it would hide a wrong element.
                draw = self.rng.uniform(-1, 1, y.shape)
                scope.pin(upstream, draw + np.copysign(0.5, draw), y.dtype)
        if _takes_outputs(self.backward, forward):
            for name, y in forward.outputs.items():
                scope.pin(forward.saved_name(name), y)
        for name in forward.wanted:
            source.pins[gradient_name(name)] = trial.tensors[name].dtype

    def prepare_op_desc(self) -> OpDesc:
        forward = self.forward_half()
        op, slots = forward.trial.op, _output_slots(forward)
        inputs = dict(op.inputs)
        if _takes_outputs(self.backward, forward):
            for slot, names in slots.items():
                inputs[f"{slot}@SAVED" if slot in inputs else slot] = _each(
                    forward.saved_name, names
                )
        for slot, names in _float_slots(forward).items():
            inputs[f"{slot}@UPSTREAM"] = _each(forward.upstream_name, names)
        outputs = {
            gradient_name(slot): _each(gradient_name, names)
            for slot, names in forward.gradient_slots.items()
        }
        return OpDesc(type=self.backward.op, inputs=inputs, outputs=outputs, attrs=op.attrs)

    def run_baseline(self, scope: Scope) -> None:
        forward = self.forward_half()
        names = [name for name in forward.baseline.arguments if name in forward.wanted]
        if (library := forward.baseline.library) != "numpy" and not self.step:
            found = autodiff.gradients(library, forward.on_copies, *forward.operands(scope))
        elif self.step or (found := self._taped(forward, scope)) is None:
            names = forward.wanted
            found = [slopes.gradient for slopes in forward.slopes(scope, self.step)]
        scope.update(zip(map(gradient_name, names), found, strict=True))

    def _taped(self, forward: Forward, scope: Scope) -> Any:
        tape = Tape()
        try:
            return None if forward.opaque else tape.gradients(forward, *forward.operands(scope))
        except Untraceable as reason:
            if any(type(value) is not np.ndarray for value in scope.values()):
                raise  # under the budget's trace, which has its own fallback
            forward.opaque = str(reason)
            return None

    def forward_half(self) -> Forward:
        """That of the trial which is being prepared or run."""
        source = active_source()
        if "forward" not in vars(source):
            build(self, source)
        return vars(source)["forward"]


def _each(rename: Any, names: str | Sequence[str]) -> str | list[str]:
    return rename(names) if isinstance(names, str) else [rename(name) for name in names]


def _output_slots(forward: Forward) -> Slots:
    """One entry for each argument that stands for outputs."""
    slots: Slots = {}
    for slot, declared in forward.trial.op.outputs.items():
        if not isinstance(declared, str):
            slots[slot] = declared
        elif isinstance(parts := forward.baseline.parts[declared], str):
            slots[slot] = parts
        else:
            slots |= {part: part for part in parts}
    return slots


def _float_slots(forward: Forward) -> Slots:
    return {
        slot: names
        for slot, names in _output_slots(forward).items()
        if all(dtypes.is_float(forward.outputs[n].dtype) for n in tensor_names({slot: names}))
    }


def _takes_outputs(kernel: Kernel, forward: Forward) -> bool:
    op = forward.trial.op
    required, accepted = positional_counts(kernel, op.attrs)
    short = len(op.inputs) + len(_float_slots(forward))
    long = short + len(_output_slots(forward))
    if required <= short <= accepted:
        return False
    if required <= long <= accepted:
        return True
    raise UsageError(
        f"backward kernel {kernel.op} has {required} positional parameter(s). It must take the "
        f"{len(op.inputs)} input(s) and the upstream gradient(s), {short} in all, or the inputs, "
        f"the output(s) and the upstream gradient(s), {long} in all"
    )


def positional_counts(kernel: Kernel, attrs: Any) -> tuple[int, float]:
    """How many tensors the kernel needs, and how many it takes at most."""
    if kernel.signature is None:
        return 0, np.inf
    every = kernel.signature.parameters.values()
    named = [p for p in every if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name not in attrs]
    takes_any = any(p.kind is p.VAR_POSITIONAL for p in every)
    return sum(p.default is p.empty for p in named), np.inf if takes_any else len(named)

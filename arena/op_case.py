"""The short form of a case: symbolic shapes and a function."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from .case import TestCase
from .errors import UsageError
from .inputs import Input
from .op_desc import OpDesc, Slots, by_slot
from .probes.source import active_source
from .scope import Scope


class OpCase(TestCase):
    """A case stated as `inputs` and a `baseline` method that takes them in order.

    Its fields are the operator's attributes, and a shape may use them as `{field}`. A tensor has
    the name of its slot.
    """

    op: ClassVar[str]  # by default, the name of the class in snake case
    # By slot: a shape, an `Input`, an array, or a list of those.
    inputs: ClassVar[Mapping[str, Any]]
    outputs: ClassVar[Sequence[str]] = ("Out",)
    baseline: ClassVar[Callable[..., Any]]

    def input_specs(self) -> Mapping[str, Any]:
        """Override this where the inputs depend on the point."""
        return self.inputs

    def attributes(self) -> dict[str, Any]:
        """Override this where the attributes are not just the fields."""
        return self.parameters()

    @classmethod
    def op_type(cls) -> str:
        return _op_type(cls)

    @classmethod
    def check_complete(cls) -> None:
        if not hasattr(cls, "inputs") and cls.input_specs is OpCase.input_specs:
            raise UsageError(f'case {cls.__name__} needs inputs, as in inputs = {{"X": "m n"}}')
        if not hasattr(cls, "baseline") and cls.run_baseline is OpCase.run_baseline:
            raise cls._lacks("baseline")

    def prepare_data(self, scope: Scope) -> None:
        specs = self._specs_by_tensor()
        # All limits come first: `k//8` in the last input also binds the k of the first.
        active_source().declare(
            [spec for spec in specs.values() if isinstance(spec, str | Input)], self.parameters()
        )
        for name, spec in specs.items():
            if isinstance(spec, str | Input):
                scope.draw(name, spec)
            else:
                scope[name] = spec

    def prepare_op_desc(self) -> OpDesc:
        slots, specs = self._operands()
        return OpDesc(
            type=self.op_type(),
            inputs=slots,
            outputs={name: name for name in self._output_names(specs)},
            attrs=self.attributes(),
        )

    def run_baseline(self, scope: Scope) -> None:
        slots, specs = self._operands()
        result = self.baseline(*by_slot(slots, scope.__getitem__))
        names, inplace = self._output_names(specs), inplace_among(specs)
        if result is None and inplace:
            return  # it changed its own copies, as the kernel does
        several = isinstance(result, tuple | list)
        results = list(result) if several and (inplace or len(names) > 1) else [result]
        if len(results) != len(names):
            raise UsageError(
                f"the baseline of {self.case_name()} returned {len(results)} output(s), "
                f"but the case has {len(names)}: {', '.join(names)}"
            )
        scope.update(zip(names, results, strict=True))

    def _operands(self) -> tuple[Slots, dict[str, Any]]:
        """The tensors of each slot, and the spec of each tensor."""
        slots: Slots = {}
        specs: dict[str, Any] = {}
        for slot, spec in self.input_specs().items():
            if _is_list(spec):
                slots[slot] = names = [f"{slot}[{i}]" for i in range(len(spec))]
                specs.update(zip(names, spec, strict=True))
            else:
                slots[slot], specs[slot] = slot, spec
        return slots, specs

    def _specs_by_tensor(self) -> dict[str, Any]:
        return self._operands()[1]

    def _output_names(self, specs: dict[str, Any]) -> list[str]:
        """In-place inputs come first, and replace the default output."""
        inplace = inplace_among(specs)
        if inplace and self.outputs is OpCase.outputs:
            return inplace
        return [*inplace, *([self.outputs] if isinstance(self.outputs, str) else self.outputs)]


@cache
def _op_type(case: type[OpCase]) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", case.__name__)
    return getattr(case, "op", words.lower())


def inplace_among(specs: dict[str, Any]) -> list[str]:
    return [name for name, spec in specs.items() if isinstance(spec, Input) and spec.inplace]


def _is_list(spec: Any) -> bool:
    return isinstance(spec, list) and not any(isinstance(s, int | float | list) for s in spec)

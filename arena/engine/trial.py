"""A trial: concrete inputs. Declared points, probes, shrink steps and replays are all trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .. import dtypes
from ..case import TestCase
from ..compare import identical
from ..domain import LeftOut
from ..errors import UsageError, unknown
from ..op_desc import OpDesc, tensor_names
from ..probes import layouts
from ..probes.probe import OUTPUTS, Probe
from ..probes.source import Source
from ..report.model import Operand
from ..scope import DataScope
from . import hints

Result = TypeVar("Result")

# The pattern of values that Arena tries unasked although a tolerance is stated. That was chosen
# for other values, and may be below one step of a large result, so the budget must object too.
ANY_VALUE = "any value"


@dataclass(slots=True)
class Trial:
    case: TestCase
    source: Source
    op: OpDesc
    tensors: dict[str, np.ndarray]  # all that the case prepared, in the kernel's dtypes
    inputs: list[str]  # those that the kernel gets, each once

    @property
    def probe(self) -> Probe:
        return self.source.probe

    @property
    def nbytes(self) -> int:
        return sum([tensor.nbytes for tensor in self.tensors.values()])

    def layout(self, name: str) -> str:
        """The layout of an input or output, which is dense where the chosen one cannot apply."""
        chosen = self.source.layouts.get(name if name in self.tensors else OUTPUTS, layouts.DENSE)
        if chosen in layouts.REPEATED:
            tensor = self.tensors[name]
            first = layouts.first_along(tensor, layouts.repeated_axes(chosen, tensor.ndim))
            if not identical(tensor, np.broadcast_to(first, tensor.shape)):
                return layouts.DENSE
        return chosen

    def operands(self) -> list[Operand]:
        patterns = {
            draw.tensor: self.probe.values.get(key, "") for key, draw in self.source.draws.items()
        }
        return [
            Operand(
                name,
                self.tensors[name].shape,
                dtypes.name_of(self.tensors[name].dtype),
                self.layout(name),
                patterns.get(name, ""),
            )
            for name in self.inputs
        ]


def build(case: TestCase, source: Source) -> Trial:
    scope = DataScope({}, source)
    run_step(case, "prepare_data", source, lambda: case.prepare_data(scope))
    tensors = scope.stored()
    op = describe(case, source)
    inputs = list(dict.fromkeys(tensor_names(op.inputs)))
    for name in inputs:
        if name not in tensors:
            raise unknown(f"tensor in the inputs of {op.type}:", name, tensors)
    return Trial(case, source, op, tensors, inputs)


def describe(case: TestCase, source: Source) -> OpDesc:
    op = run_step(case, "prepare_op_desc", source, case.prepare_op_desc)
    if not isinstance(op, OpDesc):
        raise UsageError(f"{case.case_name()}.prepare_op_desc returned {op!r:.60}, not an OpDesc")
    return op


def run_step(
    case: TestCase,
    step: str,
    source: Source,
    call: Callable[[], Result],
    tensors: Sequence[np.ndarray] = (),
) -> Result:
    """Run the case's own code. An error in it must not shrink the test in silence."""
    try:
        with source:
            return call()
    except (LeftOut, UsageError):
        raise
    except Exception as error:
        empty = [name for name, size in source.sizes.items() if size == 0 and name[0] != "*"]
        if (empty and not tensors) or any(tensor.size == 0 for tensor in tensors):
            raise LeftOut("an empty axis, which the baseline refuses") from error
        shapes = ", ".join(str(tensor.shape) for tensor in tensors)
        hint = hints.for_baseline(error, varied=bool(source.sizes) or not source.probe.declared)
        raise UsageError(
            f"{step} of {case.case_name()} raised {type(error).__name__}"
            f"{' on shapes ' + shapes if shapes else ''}: {error}{hint}"
        ) from error

"""A case's baseline on one trial, as a function from arrays to arrays."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import arrays, dtypes
from ..domain import LeftOut
from ..errors import UsageError, unknown
from ..op_desc import tensor_names
from ..scope import Scope
from .subject import Subject
from .trial import Trial, run_step


class Baseline:
    def __init__(self, subject: Subject, trial: Trial) -> None:
        self.subject, self.trial = subject, trial
        self.library = subject.settings.baseline_arrays
        self.declared = tensor_names(trial.op.outputs)
        # An output that the case prepared must not stand in for one that the baseline forgot.
        self.arguments = {
            name: tensor
            for name, tensor in trial.tensors.items()
            if name in trial.inputs or name not in self.declared
        }
        # The tensors behind each declared output: `Out[0]`, `Out[1]` where it is a sequence.
        self.parts: dict[str, str | list[str]] = {}

    def __call__(self, *values: Any) -> list[Any]:
        with self.trial.source:
            return self._in_library(values)

    def evaluate(self, tensors: Mapping[str, np.ndarray] | None = None) -> dict[str, np.ndarray]:
        """The plain float64 result, on the trial's tensors or on these in their place."""
        stored = list(({**self.arguments, **tensors} if tensors else self.arguments).values())
        run = partial(self._in_library, list(map(dtypes.widen, stored)))
        faults: list[str] = []
        with np.errstate(all="ignore", divide="call", call=lambda what, _: faults.append(what)):
            outputs = run_step(self.trial.case, "the baseline", self.trial.source, run, stored)
        named = {}
        for name, output in zip(tensor_names(self.parts), outputs, strict=True):
            named[name] = self._checked(name, output)
        if faults and all(tensor.dtype.kind in "iu" for tensor in (*stored, *named.values())):
            raise LeftOut("an integer division by zero")
        return named

    def dtype_of(self, name: str, reference: np.ndarray) -> np.dtype | None:
        """The dtype that an output must have; None where any integer type will do."""
        trial, stated = self.trial, self.subject.settings.out_dtype
        if name in trial.inputs:
            return trial.tensors[name].dtype
        if isinstance(stated, dict | tuple):
            stated = self._stated_by_name(stated).get(name)
        if stated:
            return dtypes.DTYPES[stated]
        if name in trial.source.pins:
            return trial.source.pins[name]
        if dtypes.is_float(reference.dtype):
            is_float = self.subject.dtype in dtypes.FLOATS
            return dtypes.DTYPES[self.subject.dtype if is_float else "float32"]
        return reference.dtype if reference.dtype.kind == "b" else None

    def select(self, key: str) -> list[str]:
        """The outputs that a slot or a tensor name stands for."""
        slots, names = self.trial.op.outputs, tensor_names(self.parts)
        if key in names:
            return [key]
        if key not in slots and key not in self.parts:
            raise unknown("output", key, {*slots, *names})
        declared = [key] if key in self.parts else tensor_names({key: slots[key]})
        return tensor_names({name: self.parts[name] for name in declared})

    def _stated_by_name(self, stated: dict[str, str] | tuple[str | None, ...]) -> dict[str, Any]:
        if isinstance(stated, dict):
            return {name: dtype for key, dtype in stated.items() for name in self.select(key)}
        names = tensor_names(self.parts)
        if len(stated) != len(names):
            raise UsageError(f"out_dtype lists {len(stated)} dtypes for {len(names)} outputs")
        return dict(zip(names, stated, strict=True))

    def _in_library(self, values: Any) -> list[Any]:
        if self.library == "numpy":
            return self._outputs(values)
        with arrays.full_precision(self.library):
            converted = [arrays.from_numpy(value, self.library) for value in values]
            return [arrays.to_numpy(output) for output in self._outputs(converted)]

    def _outputs(self, values: Any) -> list[Any]:
        case, tensors = self.trial.case, dict(zip(self.arguments, values, strict=True))
        case.run_baseline(Scope(tensors, self.trial.source))
        outputs: list[Any] = []
        for name in self.declared:
            output = tensors.get(name)
            if output is None and self._may_omit(name):
                output = np.zeros(0, np.int64)  # it keeps the output's position
            if output is None:
                made = [key for key in tensors if key not in self.arguments and key != name]
                raise UsageError(
                    f"the baseline of {case.case_name()} did not produce output {name!r}"
                    + (f"; it set {', '.join(map(repr, made))}" if made else "")
                )
            if _is_sequence(output):
                self.parts[name] = [f"{name}[{i}]" for i in range(len(output))]
                outputs += output
            else:
                self.parts[name] = name
                outputs.append(output)
        return outputs

    def _may_omit(self, name: str) -> bool:
        """An excluded output needs no reference, unless it gives the size of a buffer."""
        if self.subject.kernel.fills_out or name in self.trial.inputs:
            return False
        slots, excluded = self.trial.op.outputs, self.subject.excluded
        return name in excluded or name in tensor_names(
            {k: slots[k] for k in excluded if k in slots}
        )

    def _checked(self, name: str, output: Any) -> np.ndarray:
        array = output if type(output) is np.ndarray else arrays.to_numpy(output)
        if dtypes.is_float(array.dtype):
            return array.astype(np.float64, copy=False)
        if array.dtype.kind not in "iub":
            raise UsageError(
                f"the baseline of {self.trial.case.case_name()} gave {array.dtype} for output "
                f"{name!r}; Arena compares floats, integers and booleans"
            )
        return array


def _is_sequence(output: Any) -> bool:
    """Several tensors, as opposed to one that is written as a list of numbers."""
    if isinstance(output, list):
        return bool(output) and all(getattr(item, "ndim", 0) for item in output)
    return isinstance(output, tuple)

"""The case that `check` builds from a function and its inputs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import arrays, dtypes
from .inputs import Input
from .op_case import OpCase, inplace_among
from .op_desc import by_slot
from .probes import layouts
from .probes.source import active_source
from .scope import Scope


class CallCase(OpCase):
    name: str
    function: Callable[..., Any]
    specs: dict[str, Any]
    attrs: dict[str, Any] = {}
    judgement: Callable[..., Any] | None = None
    follow_dtype: bool = False  # given float arrays are rounded to the trial's dtype

    outputs = ("out",)

    @classmethod
    def check_complete(cls) -> None:
        pass

    def case_name(self) -> str:
        return self.name

    def op_type(self) -> str:  # type: ignore[override]
        return self.name

    def parameters(self) -> dict[str, Any]:
        return self.attrs

    def input_specs(self) -> Mapping[str, Any]:
        return self.specs

    def prepare_data(self, scope: Scope) -> None:
        super().prepare_data(scope)
        for name, given in self.given_arrays().items():
            if not (self.follow_dtype and dtypes.is_float(given.dtype)):
                scope.pin(name, given)
            if (layout := layouts.of_array(given)) != layouts.DENSE:
                active_source().layouts[name] = layout

    def run_baseline(self, scope: Scope) -> None:
        slots, specs = self._operands()
        result = self.function(*by_slot(slots, scope.__getitem__), **self.attrs)
        inplace = inplace_among(specs)
        if not inplace:
            scope[self._result_name()] = result
            return
        # The new values of in-place inputs come first; a baseline that gives none changed its own.
        results = [] if result is None else list(result) if isinstance(result, tuple) else [result]
        scope.update(zip(inplace, results, strict=False))
        rest = tuple(results[len(inplace) :])
        scope[self._result_name()] = rest[0] if len(rest) == 1 else rest

    def given_arrays(self) -> dict[str, np.ndarray]:
        specs = self._specs_by_tensor().items()
        return {n: arrays.to_numpy(s) for n, s in specs if not isinstance(s, str | Input)}

    def _result_name(self) -> str:
        return "result" if "out" in self.specs else "out"

    def _output_names(self, specs: dict[str, Any]) -> list[str]:
        return [*inplace_among(specs), self._result_name()]


class JudgedCallCase(CallCase):
    def judge(self, scope: Scope, actual: Mapping[str, np.ndarray]) -> Mapping[str, Any]:
        assert self.judgement
        inputs = by_slot(self._operands()[0], scope.__getitem__)
        names = [name for name in scope if name in actual]
        got, wanted = tuple(actual[n] for n in names), tuple(scope[n] for n in names)
        if len(names) == 1:
            return {names[0]: self.judgement(got[0], wanted[0], *inputs)}
        rights = self.judgement(got, wanted, *inputs)
        rights = rights if isinstance(rights, tuple) else [rights] * len(names)
        return {name: right for name, right in zip(names, rights, strict=True) if right is not None}

"""One operator, described well enough to write a kernel for it."""

import inspect
import keyword
import re
import textwrap
from importlib import import_module
from typing import Any

import numpy as np

from .. import catalogue, discovery, dtypes, places, registry
from ..case import TestCase
from ..engine.expectation import Expectation
from ..inputs import Input
from ..kernels import Declaration, Kernel
from ..op_case import OpCase
from ..op_desc import tensor_names
from ..probes.probe import Probe
from ..tester import Arena

_MOST_VALUES = 8


def describe(op: str) -> dict[str, Any]:
    """Plain data. Empty for an operator that has no case in the catalogue."""
    files = discovery.case_files()
    name = op if op in files else op.removesuffix("_grad")
    if name not in files:
        return {}
    module = import_module(files[name].name)
    cases = sorted(catalogue.cases_in(module), key=lambda case: not issubclass(case, OpCase))
    points = [point for case in cases for point in case.all_points()]
    values: dict[str, dict[str, None]] = {}
    for point in points:
        for attribute, value in catalogue.op_desc_of(point).attrs.items():
            values.setdefault(attribute, {})[repr(value)] = None
    inputs, outputs = _tensors(points[0], name)
    if name != op:
        floats = [[t for t in ts if t["dtype"] in dtypes.FLOATS] for ts in (inputs, outputs)]
        only = points[0].settings().grad_inputs
        inputs += [t | {"slot": f"{t['slot']}@GRAD"} for t in floats[1]]
        outputs = [
            t | {"slot": f"{t['slot']}@GRAD"} for t in floats[0] if not only or t["slot"] in only
        ]
    parameters = [parameter_name(tensor["slot"]) for tensor in inputs]
    parameters = [f"{p}_" if p in values else p for p in parameters]
    parameters += ["*", *values] if values else []
    notes = [f"The gradient of {name}:" if name != op else "", module.__doc__, cases[0].__doc__]
    baseline = getattr(cases[0], "baseline", cases[0].run_baseline)
    return {
        "summary": " ".join(" ".join(filter(None, notes)).split()),
        "signature": f"{op}({', '.join(parameters)})",
        "inputs": inputs,
        "outputs": outputs,
        "attributes": {attribute: list(seen) for attribute, seen in values.items()},
        "baseline": textwrap.dedent(inspect.getsource(baseline)),
        "case": str(files[name].path),
    }


def _tensors(point: TestCase, op: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The inputs and the outputs, as they are at the declared point."""
    tester = Arena(point, "cpu", dtype=(point.settings().dtypes or ["float32"])[0])
    subject = tester.subject(Kernel(print, op, "cpu", "def", Declaration()))
    trial = subject.trial(Probe(declared=True))
    with np.errstate(all="ignore"):
        expected = Expectation(subject, trial)

    def tensor(slot: str, names: Any, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
        every = tensor_names({slot: names})
        specs: list[Input] = [s for name in every if (s := trial.source.inputs.get(name))]
        return {
            "slot": slot,
            "dtype": dtypes.name_of(arrays[every[0]].dtype),
            "is_list": not isinstance(names, str),
            "shape": "; ".join(spec.shape for spec in specs),
            "example": [list(arrays[name].shape) for name in every],
            "limits": _limits(specs[0]) if specs else "",
        }

    return (
        [tensor(slot, names, trial.tensors) for slot, names in trial.op.inputs.items()],
        [tensor(slot, names, expected.rounded) for slot, names in expected.baseline.parts.items()],
    )


def _limits(spec: Input) -> str:
    limits = [
        f"in {spec.range[0]:g}..{spec.range[1]:g}" if spec.range else "",
        f"indices below {spec.index_of}" if spec.index_of else "",
        "finite" * spec.finite,
        "contiguous" * spec.contiguous,
        "changed in place" * spec.inplace,
    ]
    return ", ".join(filter(None, limits))


def parameter_name(slot: str) -> str:
    name = re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", slot)).lower()
    return f"{name}_" if keyword.iskeyword(name) else name


def bundled_kernel(op: str) -> Kernel | None:
    return next((k for k in registry.kernels_of(op, places.find("cpu")) if k.bundled), None)


def as_text(entry: dict[str, Any]) -> str:
    op = entry["op"]
    lines = textwrap.wrap(f"{op}: {entry.get('summary', 'it has no case in the catalogue.')}", 80)

    def section(title: str, rows: list[str]) -> None:
        lines.extend(f"{title * (not i):12}{row}".rstrip() for i, row in enumerate(rows))

    lines.append("")
    if "signature" in entry:
        section(
            "Kernel", [f'@arena.kernel("{op}", alias="mine")', f"def {entry['signature']}: ..."]
        )
        section("Inputs", [_tensor_text(tensor) for tensor in entry["inputs"]])
        section("Returns", [_tensor_text(tensor) for tensor in entry["outputs"]])
        rows = [
            f"{name} = {', '.join(seen[:_MOST_VALUES])}{', ...' * (len(seen) > _MOST_VALUES)}"
            for name, seen in entry["attributes"].items()
        ]
        section("Attributes", rows or ["none"])
    section("Dtypes", [", ".join(entry["dtypes"])])
    section("Places", [", ".join(entry["places"]) or "none"])
    if "signature" in entry:
        section("Case", [entry["case"]])
        section("Start with", [f"arena new {op}"])
        lines += ["", entry["baseline"].rstrip()]
    return "\n".join(lines)


def _tensor_text(tensor: dict[str, Any]) -> str:
    example = ", ".join(str(tuple(shape)) for shape in tensor["example"])
    shape = f'"{tensor["shape"]}", such as {example}' if tensor["shape"] else f"such as {example}"
    kind = f"a list of {tensor['dtype']}" if tensor["is_list"] else tensor["dtype"]
    return ", ".join(filter(None, [f"{tensor['slot']}: {kind}", shape, tensor["limits"]]))

"""The cases that installed packages provide, the bundled ones among them."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Literal, get_args, get_origin

from . import discovery
from .case import TestCase
from .engine.trial import describe
from .errors import unknown
from .op_case import OpCase
from .op_desc import OpDesc
from .probes.probe import Probe
from .probes.source import Source
from .requirements import NO_LIMITS

_DECLARED = Probe(declared=True)


def cases_in(module: ModuleType) -> Iterator[type[TestCase]]:
    """The cases that a module defines. A name with a leading underscore marks a shared base."""
    for name, value in vars(module).items():
        is_case = isinstance(value, type) and issubclass(value, TestCase)
        if is_case and value.__module__ == module.__name__ and not name.startswith("_"):
            yield value


def op_desc_of(case: TestCase, dtype: str = "float32") -> OpDesc:
    """A point's operator, without making its data."""
    return describe(case, Source(_DECLARED, dtype, 0, case.settings().sizes, NO_LIMITS))


def op_of(point: TestCase) -> str:
    if isinstance(point, OpCase) and type(point).prepare_op_desc is OpCase.prepare_op_desc:
        return point.op_type()
    return op_desc_of(point, (point.settings().dtypes or ["float32"])[0]).type


@cache
def _bundled_cases(op: str) -> list[type[TestCase]]:
    name = f"arena.cases.{op}"
    if not any(module.name == name for module in discovery.modules("arena.cases")):
        return []
    return list(cases_in(import_module(name)))


@cache
def _bundled_slots(op: str) -> tuple[set[str], set[str]] | None:
    descs = [op_desc_of(next(case.all_points())) for case in _bundled_cases(op)]
    if not descs:
        return None
    return {s for d in descs for s in d.inputs}, {s for d in descs for s in d.outputs}


def check_slots(op: OpDesc) -> None:
    """A bundled operator has the slots of its own case, and its choices of named attributes."""
    for case in _bundled_cases(op.type)[:1]:
        for name in op.attrs.keys() & case.model_fields.keys():
            annotation, value = case.model_fields[name].annotation, op.attrs[name]
            choices = get_args(annotation) if get_origin(annotation) is Literal else ()
            if choices and isinstance(value, str) and value not in choices:
                raise unknown(f"{op.type} {name}", value, map(str, choices))
    if slots := _bundled_slots(op.type):
        for given, known in zip((op.inputs, op.outputs), slots, strict=True):
            for slot in given:
                if slot not in known:
                    raise unknown(f"{op.type} slot", slot, known)

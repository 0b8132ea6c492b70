"""The fields of a case that reach the kernel as attributes, and versions that ignore them."""

import enum
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, get_args, get_origin

from ..case import TestCase
from ..engine.expectation import Expectation
from ..engine.trial import describe
from ..errors import UsageError
from ..report.terminal_lines import clip
from .activations import KIND, REMEDY
from .suite import Suite, Tensors, evaluate
from .versions import Version

_MOST_VALUES = 4
_ACTIVATION = re.compile(r"(^|_)(act|activation|relu)(_|$)")


def values_by_field(points: list[TestCase]) -> dict[str, list[Any]]:
    """The different values of each field, in the order of the points."""
    values: dict[str, dict[str, Any]] = {}
    for point in points:
        for name, value in point.parameters().items():
            values.setdefault(name, {}).setdefault(repr(value), value)
    return {name: list(by_text.values()) for name, by_text in values.items()}


def attribute_fields(sample: Expectation) -> Iterator[str]:
    case, op = sample.trial.case, sample.trial.op
    for name in case.parameters():
        if name in op.attrs:
            yield name
        elif op.attrs:  # it may go by another name there
            for value in other_values(case, name)[:1]:
                with suppress(UsageError):
                    other = describe(case.model_copy(update={name: value}), sample.trial.source)
                    if repr(other.attrs) != repr(op.attrs):
                        yield name


def other_values(case: TestCase, name: str) -> list[Any]:
    """Values that the field might also have. The case and its baseline may still refuse them."""
    value = getattr(case, name)
    if choices := _choices(type(case).model_fields[name].annotation):
        return [choice for choice in choices if choice != value]
    if isinstance(value, tuple | list):
        nearby = zip(*map(_nearby, value), strict=False)
        return [tuple(items) if isinstance(value, tuple) else list(items) for items in nearby]
    return [""] if isinstance(value, str) else _nearby(value)


def _choices(annotation: Any) -> tuple[Any, ...]:
    """All values of a type that has few."""
    if annotation is bool:
        return False, True
    if isinstance(annotation, enum.EnumMeta):
        return tuple(annotation)
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return ()


def _nearby(value: Any) -> list[Any]:
    if type(value) is int:
        return [value + 1, value - 1]
    return [value * 0.5, value + 0.25] if type(value) is float else []


def _neutral(name: str, value: Any) -> list[Any]:
    """What a kernel that has never heard of the attribute behaves like."""
    if isinstance(value, str):
        return ["", "none", "identity", "linear"] if _ACTIVATION.search(name) else []
    if isinstance(value, tuple | list) and all(type(item) is int for item in value):
        return [tuple(item for _ in value) for item in (0, 1)]
    if type(value) is int and name in ("axis", "dim"):
        return [-1, 0]
    return [type(value)(0), type(value)(1)] if type(value) in (int, float) else []


def of_attributes(suite: Suite) -> Iterator[Version]:
    tested = values_by_field(suite.points)
    cases = {name: s.trial.case for s in reversed(suite.samples) for name in attribute_fields(s)}
    for name, case in sorted(cases.items()):
        values, neutral = tested[name], _neutral(name, tested[name][0])
        has_few = bool(_choices(type(case).model_fields[name].annotation))
        for text, value in {repr(v): v for v in [*neutral, *values[:_MOST_VALUES]]}.items():
            text, outputs = clip(text, 40), partial(_fixed_at, name, value)
            is_neutral = text in map(repr, neutral)
            if isinstance(value, str) and is_neutral and value not in values:
                yield Version(KIND, f"the activation skipped ({name} ignored)", REMEDY, outputs)
                continue
            yield Version(
                "attribute ignored",
                f"attribute {name} ignored (taken as {text})",
                f"Add a point where {name} is not {text}, with data on which that matters.",
                outputs,
                is_far_fetched=not (is_neutral or has_few),
            )


def _fixed_at(name: str, value: Any, expected: Expectation) -> Tensors | None:
    own = expected.trial.case.parameters().get(name, value)
    return None if repr(own) == repr(value) else evaluate(expected, fields={name: value})

"""A report as builtins that JSON and pytest-xdist can carry, and back."""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from math import isfinite
from typing import TYPE_CHECKING, Any

from .model import Report

if TYPE_CHECKING:
    from pydantic import TypeAdapter

NON_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def to_data(report: Any) -> dict[str, Any]:
    """A report, or any part of one. Optional fields that are None or empty are left out."""
    data = {}
    for name, blank in _blanks(report.__class__):
        value = getattr(report, name)
        kind = type(value)
        if kind is int or (kind is str and value.isascii()) or (kind is float and isfinite(value)):
            data[name] = value
        elif kind is not blank or value:
            data[name] = _plain(value)
    return data


def from_data(data: dict[str, Any]) -> Report:
    return adapter(Report).validate_python(data)


def _plain(value: Any) -> Any:
    kind = type(value)
    if kind is int or kind is bool or value is None:
        return value
    if isinstance(value, str):
        # A lone surrogate, as from a file name, has no UTF-8 form.
        return value.encode(errors="backslashreplace").decode()
    if kind is float:
        return value if isfinite(value) else NON_FINITE[repr(value)]
    if isinstance(value, list | tuple):
        return [item if type(item) is int else _plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if is_dataclass(value):
        return to_data(value)
    return _plain(value.tolist() if hasattr(value, "tolist") else str(value))


@cache
def _blanks(kind: type) -> list[tuple[str, type | None]]:
    """Each field, and the type of its default where that is None or an empty container."""
    blanks = []
    for field in fields(kind):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        blanks.append((field.name, type(default) if default in (None, [], {}) else None))
    return blanks


@cache
def adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)

"""The description of an operator: which tensors go into which slots, and its attributes."""

from collections.abc import Callable
from typing import Any

from pydantic import Field

from .validation import Model

Slots = dict[str, str | list[str]]


class OpDesc(Model):
    type: str = Field(min_length=1)
    inputs: Slots = {}
    outputs: Slots = Field(min_length=1)
    attrs: dict[str, Any] = {}


def tensor_names(slots: Slots) -> list[str]:
    names: list[str] = []
    for slot in slots.values():
        names += [slot] if isinstance(slot, str) else slot
    return names


def by_slot(slots: Slots, value: Callable[[str], Any]) -> list[Any]:
    return [
        value(slot) if isinstance(slot, str) else [value(name) for name in slot]
        for slot in slots.values()
    ]

"""Sweeps: the points of a case, and their names."""

import enum
import itertools
import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field
from pydantic.fields import FieldInfo

from .errors import UsageError
from .limits import MAX_POINTS


@dataclass(frozen=True)
class _Sweep:
    values: tuple[Any, ...]


def sweep(*values: Any) -> Any:
    """A field that takes each of these values in turn. Left out of a call, it takes the first."""
    if not values:
        raise UsageError("sweep() needs at least one value")
    field = Field(default=values[0], validate_default=True)
    field.metadata.append(_Sweep(values))
    return field


def swept_values(fields: Mapping[str, FieldInfo]) -> dict[str, tuple[Any, ...]]:
    return {
        name: mark.values
        for name, field in fields.items()
        for mark in field.metadata
        if isinstance(mark, _Sweep)
    }


def expand(
    case: str, swept: Mapping[str, tuple[Any, ...]], listed: Sequence[Mapping[str, Any]]
) -> Iterator[dict[str, Any]]:
    """Each listed point, with every combination of the swept fields that it leaves open."""
    grids = [
        (point, {name: values for name, values in swept.items() if name not in point})
        for point in listed
    ]
    count = sum(math.prod(map(len, grid.values())) for _, grid in grids)
    if count > MAX_POINTS:
        raise UsageError(f"{case} sweeps {count:,} points; the limit is {MAX_POINTS:,}")
    return (
        {**point, **dict(zip(grid, combination, strict=True))}
        for point, grid in grids
        for combination in itertools.product(*grid.values())
    )


def label(value: Any) -> str:
    """`value` in characters that `pytest -k` accepts, the same in every process."""
    if type(value) in (int, float, bool):
        return str(value)
    if isinstance(value, tuple | list):
        nested = any(isinstance(item, tuple | list) for item in value)
        return ("+" if nested else "x").join(map(label, value)) or "none"
    if isinstance(value, set | frozenset):
        return "+".join(sorted(map(label, value)))
    if isinstance(value, Mapping):
        return "+".join(f"{label(key)}_{label(item)}" for key, item in value.items())
    if isinstance(value, np.ndarray):
        return f"array{label(value.shape)}_{zlib.crc32(value.tobytes()):08x}"
    text = value.name if isinstance(value, enum.Enum) else getattr(value, "__name__", str(value))
    return re.sub(r"[^A-Za-z0-9_.+-]+", "_", re.sub(r" at 0x[0-9a-fA-F]+", "", text))[:60]

"""A run: many reports, and what they were made with."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata

from ..errors import UsageError
from ..places import Place, find
from .model import Report

_LIBRARIES = ("precision-arena", "numpy", "ml_dtypes", "pytest", "torch", "triton", "jax", "cupy")

Point = tuple[str, str, str, str, str, tuple[tuple[str, int, str], ...]]


@dataclass(slots=True)
class Environment:
    seed: int = 0
    platform: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    devices: dict[str, str] = field(default_factory=dict)  # by place


@dataclass(slots=True)
class Run:
    reports: list[Report]
    environment: Environment
    # Of merged shards that ran with something else.
    other_environments: list[Environment] = field(default_factory=list)


def environment(seed: int, places: Iterable[str | Place]) -> Environment:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    devices = dict(sorted(_device(place) for place in places if place))
    return Environment(seed, f"{platform.system()} {platform.machine()}", versions, devices)


def point_of(report: Report) -> Point:
    """What a report is about, whatever its seed and its verdict. Reports sort by this."""
    params = tuple([(name, len(text), text) for name, text in report.params.items()])  # 9 before 10
    return report.op, report.alias, report.place, report.dtype, report.case, params


def _device(place: str | Place) -> tuple[str, str]:
    try:
        found = place if isinstance(place, Place) else find(place)
    except UsageError:
        return str(place), "unknown"  # a test made this place itself
    return found.name, f"missing: {reason}" if (reason := found.missing()) else found.device()

"""Places: where a kernel runs. One file for each."""

import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from ..errors import UsageError, unknown
from .base import Place
from .cpu import Cpu
from .cuda import Cuda
from .cuda_sim import CudaSim

__all__ = ["Place", "find", "names", "require"]

_BUILT_IN: dict[str, type[Place]] = {"cpu": Cpu, "cuda": Cuda, "cuda-sim": CudaSim}


@cache
def _added() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="arena.places")}


def names() -> list[str]:
    """The places that a sweep covers by default, whether this machine has them or not."""
    return [*_BUILT_IN, *sorted(_added().keys() - _BUILT_IN.keys())]


@cache
def find(name: str) -> Place:
    """The place of this name. It may be missing here; finding it imports nothing heavy."""
    if name in _BUILT_IN:
        return _BUILT_IN[name](name)
    if re.fullmatch(r"cuda:[0-9]{1,4}", name):
        return Cuda(name)
    family = name.partition(":")[0]
    if family not in _added():
        raise unknown("place", name, names())
    entry = _added()[family]
    try:
        place = entry.load()(name)
    except Exception as error:
        raise UsageError(f"place {name!r} ({entry.value}) does not load: {error!r}") from error
    if not isinstance(place, Place):
        raise UsageError(f"place {name!r} ({entry.value}) must be a subclass of arena.Place")
    return place


def require(place: str | Place) -> Place:
    found = place if isinstance(place, Place) else find(str(place))
    if reason := found.missing():
        raise UsageError(f"place {found.name!r} is missing: {reason}")
    return found

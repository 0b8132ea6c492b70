"""Places: where a kernel runs. One file for each."""

from functools import cache

from ..errors import UsageError, unknown
from .base import Place
from .cpu import Cpu

__all__ = ["Place", "find", "names", "require"]


def names() -> list[str]:
    """The places that a sweep covers by default, whether this machine has them or not."""
    return ["cpu"]


@cache
def find(name: str) -> Place:
    """The place of this name. It may be missing here; finding it imports nothing heavy."""
    if name == "cpu":
        return Cpu(name)
    raise unknown("place", name, names())


def require(place: str | Place) -> Place:
    found = place if isinstance(place, Place) else find(str(place))
    if reason := found.missing():
        raise UsageError(f"place {found.name!r} is missing: {reason}")
    return found

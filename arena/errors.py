"""The two ways in which a check ends badly, and the wording that their messages share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .report.model import Report

# What other libraries call it. By spelling alone, "gpu" would be taken for "cpu".
_OTHER_WORDS = {
    "atol": "abs_error",
    "rtol": "rel_error",
    "device": "place",
    "gpu": "cuda",
    "half": "float16",
    "double": "float64",
}


class UsageError(Exception):
    """A mistake in the case, the baseline or the call. It says nothing about the kernel."""


class UnsupportedError(UsageError):
    """There is nothing to run: the kernel does not offer this dtype or accept these inputs."""


class PrecisionError(AssertionError):
    """The kernel is wrong. `report` holds the evidence."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)

    @property
    def report(self) -> Report:
        return self.args[0]

    def __str__(self) -> str:
        return str(self.report)


def unknown(what: str, name: object, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not among `choices`, pointing to the nearest one."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    if not by_lower:
        return UsageError(f"unknown {what} {name!r}; there is none to choose from")
    nearest = _OTHER_WORDS.get(str(name).lower(), "")
    if nearest not in by_lower:
        [nearest] = get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0)
    listing = f" Choices: {', '.join(by_lower.values())}." if 1 < len(by_lower) <= 12 else ""
    return UsageError(f"unknown {what} {name!r}; did you mean {by_lower[nearest]!r}?{listing}")

"""Saved failures: writing them, running them first, replaying them, and surviving crashes."""

import os


def reproduces(path: str | os.PathLike[str], *, timeout: float | None = None) -> bool:
    """Whether the failure saved at `path` still happens in a fresh process. Prints its report."""
    from .processes import reproduces

    return reproduces(os.path.abspath(path), timeout)

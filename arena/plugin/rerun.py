"""The command that runs one item again."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

import pytest

from . import options

if TYPE_CHECKING:
    from .jobs import Job

# pytest's own options that decide what an id refers to.
_CARRIED = ("-p", "-c", "-o", "--override-ini", "--import-mode", "--rootdir", "--confcutdir")


def is_from_catalogue(node: pytest.Collector) -> bool:
    """Whether no path on the command line led to this collector."""
    return (
        node.parent is not None
        and node.parent.parent is node.session
        and hasattr(node.parent, "installed_name")
    )


def arguments(item: pytest.Item, job: Job | None, start: str | os.PathLike[str]) -> list[str]:
    """What follows `arena run` or `pytest` in folder `start`."""
    config, option = item.config, item.config.option
    names = [
        node.name
        for node in item.listchain()
        if not isinstance(node, pytest.File | pytest.Directory | pytest.Session)
    ]
    if job and option.arena_items == "case":
        names[-1] = f"{job.kind}[{names[-1].removeprefix('points[').removesuffix('all]')}{job.id}]"
    if job and is_from_catalogue(item.parent):  # type: ignore[arg-type]
        words = [f"--arena-op={item.path.stem}", "-k", "::".join(names)]
    else:
        words = ["::".join([os.path.relpath(item.path, start), *names])]
    if job:
        words.append(f"--arena-place={job.target.place}")
        words += [f"--arena-dtype={job.target.dtype}"] if option.arena_dtype else []
    for name, value in options.engine_options(config).items():
        words.append(f"--arena-{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    if option.arena_timeout is not None:
        words.append(f"--arena-timeout={option.arena_timeout:g}")
    given = [str(word) for word in config.invocation_params.args]
    for word, following in zip(given, [*given[1:], ""], strict=False):
        if word in _CARRIED:
            words += [word, following]
        elif word.partition("=")[0] in _CARRIED:
            words.append(word)
    return words


def command(item: pytest.Item, job: Job | None) -> str:
    program = ["arena", "run"] if item.config.option.arena_command else ["pytest"]
    return shlex.join([*program, *arguments(item, job, item.config.invocation_params.dir)])

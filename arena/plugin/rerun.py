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


def is_from_catalogue(collector: pytest.Collector) -> bool:
    """Whether no path on the command line led to this case."""
    module = collector.parent
    return hasattr(module, "installed_name") and module.parent is collector.session  # type: ignore[union-attr]


class Rerun:
    """Commands for a shell in the folder `start`. Every verdict asks, so it remembers the parts."""

    def __init__(self, config: pytest.Config, start: str | os.PathLike[str]) -> None:
        self.option, self.start = config.option, start
        self._options = _options(config)
        self._parent: object = None
        self._lead: list[str] = []

    def command(self, item: pytest.Item, job: Job | None) -> str:
        program = ["arena", "run"] if self.option.arena_command else ["pytest"]
        return shlex.join([*program, *self.arguments(item, job)])

    def arguments(self, item: pytest.Item, job: Job | None) -> list[str]:
        if item.parent is not self._parent:
            self._parent, self._lead = item.parent, self._lead_to(item)
        name, words = item.name, self._lead[:-1]
        if job and self.option.arena_items == "case":
            name = f"{job.kind}[{name.removeprefix('points[').removesuffix('all]')}{job.id}]"
        words.append(f"{self._lead[-1]}::{name}")
        if job:
            words.append(f"--arena-place={job.target.place}")
            if self.option.arena_dtype:
                words.append(f"--arena-dtype={job.target.dtype}")
        return words + self._options

    def _lead_to(self, item: pytest.Item) -> list[str]:
        """The words up to the item's own name."""
        names = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
        if is_from_catalogue(item.parent):  # type: ignore[arg-type]
            return [f"--arena-op={item.path.stem}", "-k", "::".join(names)]
        return ["::".join([os.path.relpath(item.path, self.start), *names])]


def _options(config: pytest.Config) -> list[str]:
    words = [
        f"--arena-{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.engine_options(config).items()
    ]
    if config.option.arena_timeout is not None:
        words.append(f"--arena-timeout={config.option.arena_timeout:g}")
    given = [str(word) for word in config.invocation_params.args]
    for word, following in zip(given, [*given[1:], ""], strict=False):
        if word in _CARRIED:
            words += [word, following]
        elif word.partition("=")[0] in _CARRIED:
            words.append(word)
    return words

"""`arena run`: pytest, on workers that a kernel may crash."""

import argparse
import os
from collections.abc import Generator
from typing import Any

import pytest

from ..plugin import options

_MOST_WORKERS = 8  # each one imports the kernels' libraries, and may hold a context on a GPU


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "arena run [PATH ...] [pytest options]"
    parser.add_argument(
        "words",
        nargs="*",
        metavar="PATH",
        help="files or folders of cases, or files of kernels that get the catalogue's cases",
    )
    options.add_to(parser.add_argument_group("pytest options that Arena adds").add_argument)


def run(args: argparse.Namespace) -> int:
    command = _Command()
    code = int(pytest.main(["--arena-command", *_joined(args.words)], plugins=[command]))
    if code == pytest.ExitCode.INTERRUPTED and command.has_stopped_at_failure():
        code = pytest.ExitCode.TESTS_FAILED.value
    return 2 if code == pytest.ExitCode.TESTS_FAILED and command.errors() else code


def _joined(words: list[str]) -> list[str]:
    """pytest looks for its rootdir before it knows our options, and takes a value for a path."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in options.WITH_NAMES and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


class _Command:
    config: pytest.Config | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        self.config, option = config, config.option
        is_open = getattr(option, "numprocesses", 0) is None and not option.tx
        if is_open and not _needs_this_process(option):
            is_whole = config.args_source is not config.ArgsSource.ARGS and not option.arena_op
            option.numprocesses = min(_cores(), _MOST_WORKERS) if is_whole else 1
        return (yield)

    def has_stopped_at_failure(self) -> bool:
        """xdist calls it an interruption when -x stops its workers."""
        session: Any = self.config and self.config.pluginmanager.getplugin("dsession")
        return bool(session and session.maxfail and session.countfailures >= session.maxfail)

    def errors(self) -> int:
        results: Any = self.config and self.config.pluginmanager.getplugin("arena-results")
        return results.errors if results else 0


def _needs_this_process(option: argparse.Namespace) -> bool:
    switches = ("usepdb", "trace", "collectonly", "setuponly", "setupplan", "showfixtures")
    return option.capture == "no" or any(getattr(option, name, False) for name in switches)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

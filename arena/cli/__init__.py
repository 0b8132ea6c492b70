"""The `arena` command. Exit 0: passed; 1: a kernel or case failed; 2 and up: anything else."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import UsageError, unknown

# Each has a module with `add_arguments` and `run`, and only the chosen one is imported.
_COMMANDS = {
    "run": ("run", "run cases under pytest; with no path, the catalogue"),
    "list": ("listing", "list the catalogue's operators, or describe one"),
    "new": ("new", "write a starting case and kernel"),
    "replay": ("replay", "run a saved failure again"),
    "diff": ("diff", "compare two files or folders of tensors"),
    "audit": ("audit", "find out which wrong kernels your cases would pass"),
    "report": ("report", "merge and show JSON reports"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    try:
        code = _dispatch(words)
        sys.stdout.flush()
        return code
    except UsageError as error:
        print(f"arena: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception:
        # Python's own exit code for this would claim that a kernel failed.
        sys.excepthook(*sys.exc_info())
        return 3
    return 2


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="arena", description="Precision testing for tensor kernels.", allow_abbrev=False
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, (_, text) in _COMMANDS.items()
    }
    if not words or words[0].startswith("-"):
        if not parser.parse_args(words).version:
            parser.error("a command is needed")
        from importlib.metadata import version

        print(f"arena {version('precision-arena')}")
        return 0
    name, *rest = words
    if name not in _COMMANDS:
        raise unknown("command", name, _COMMANDS)
    module = import_module(f".{_COMMANDS[name][0]}", __name__)
    module.add_arguments(parsers[name])
    if name == "run" and rest not in (["-h"], ["--help"]):
        return module.run(argparse.Namespace(words=rest))  # only pytest can parse them
    return module.run(parsers[name].parse_args(rest))

"""`arena replay`."""

import argparse

from ..errors import UsageError
from ..replay import reproduces


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file that a failure left under .arena/")
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="limit of one kernel call, 0 for none (default: that of the run that failed, or 300)",
    )


def run(args: argparse.Namespace) -> int:
    if args.timeout is not None and not 0 <= args.timeout < float("inf"):
        raise UsageError(f"--timeout {args.timeout} is not a number of seconds from 0 up")
    if reproduces(args.file, timeout=args.timeout):
        return 1
    print("PASSED    The saved trial passes now, alone and after the calls that came before it.")
    return 0

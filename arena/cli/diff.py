"""Compare tensors that were saved to files or folders."""

import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError

if TYPE_CHECKING:
    from ..report.model import Report


def add_arguments(parser: ArgumentParser) -> None:
    formats = ".npy, .npz, .safetensors, .pt, raw binary, or a folder of them"
    parser.add_argument("actual", metavar="A", type=Path, help=f"the tensors under test: {formats}")
    parser.add_argument("expected", metavar="B", type=Path, help="the tensors that were expected")
    default = "default: by dtype, as in assert_close; 0 if only the other is given"
    parser.add_argument("--rtol", type=float, help=f"tolerance relative to B ({default})")
    parser.add_argument("--atol", type=float, help=f"absolute tolerance ({default})")
    parser.add_argument("--dtype", help="of raw files, which are read as little-endian")
    parser.add_argument("--shape", help="of raw files, such as 3,4 or 3x4; one axis may be -1")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write a JSON report")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write an HTML report")


def run(args: Namespace) -> int:
    """0 if all tensors agree, 1 if some differ, 2 if any could not be compared."""
    from rich.console import Console

    from ..report.terminal_dumps import dump_lines
    from ..report.terminal_lines import escape
    from ..report.terminal_rich import Lines

    problems = []
    try:
        reports, ignored = _compare(args)
        if any(report.status != "error" for report in reports):
            Console().print(Lines(dump_lines(reports, ignored)))
        problems = [report.reason or "" for report in reports if report.status == "error"]
        _write(reports, args)
    except UsageError as error:
        problems.insert(0, str(error))
    if len(problems) > 6:
        problems[5:] = [f"and {len(problems) - 5:,} more tensors could not be compared"]
    for problem in problems:
        print(f"arena diff: error: {escape(problem)}", file=sys.stderr)
    return 2 if problems else 0 if all(report.passed for report in reports) else 1


def _compare(args: Namespace) -> "tuple[list[Report], list[str]]":
    from ..compare.closeness import checked_limit
    from ..dtypes import resolve
    from ..dumps.matching import compare_dumps
    from ..dumps.reading import Dump

    for output in filter(None, [args.json, args.html]):
        if output.resolve() in (args.actual.resolve(), args.expected.resolve()):
            raise UsageError(f"the report would overwrite {output}, which is to be compared")
    limits = None
    if args.rtol is not None or args.atol is not None:
        limits = checked_limit("--rtol", args.rtol or 0), checked_limit("--atol", args.atol or 0)
    dtype = None if args.dtype is None else resolve(args.dtype)
    shape = None if args.shape is None else _shape(args.shape)
    actual, expected = Dump(args.actual, dtype, shape), Dump(args.expected, dtype, shape)
    ignored = list(dict.fromkeys(actual.ignored + expected.ignored))
    return list(compare_dumps(actual, expected, limits)), ignored


def _write(reports: "list[Report]", args: Namespace) -> None:
    if not (args.json or args.html):
        return
    from ..report import html, json_file
    from ..report.run import Run, environment

    results = Run(reports, environment(0, []))
    for write, path in [(json_file.write, args.json), (html.write, args.html)]:
        try:
            if path:
                write(results, path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _shape(text: str) -> tuple[int, ...]:
    lengths = re.sub(r"[,xX()\[\]]", " ", text).split()
    if lengths.count("-1") > 1 or not all(re.fullmatch("[0-9]{1,18}|-1", n) for n in lengths):
        raise UsageError(
            f"--shape {text!r} is not valid: write it as 3,4 or 3x4, with one -1 at most"
        )
    return tuple(map(int, lengths))

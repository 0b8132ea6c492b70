"""Show, merge and compare the JSON reports of earlier runs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UsageError

if TYPE_CHECKING:
    from ..report.run import Run


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(action: Callable[[Namespace], int]) -> ArgumentParser:
        name, text = action.__name__.lstrip("_"), action.__doc__
        subparser = actions.add_parser(name, help=text, description=text)
        subparser.set_defaults(report_action=action)
        return subparser

    add(_show).add_argument("file", type=Path, metavar="FILE")
    merge = add(_merge)
    merge.add_argument("files", nargs="+", type=Path, metavar="FILE")
    merge.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    compare = add(_compare)
    compare.add_argument("old", type=Path, metavar="OLD")
    compare.add_argument("new", type=Path, metavar="NEW")
    compare.add_argument(
        "--factor",
        type=float,
        default=1.5,
        help="an error is worse once it is this many times what it was (default: %(default)s)",
    )
    page = add(_html)
    page.add_argument("file", type=Path, metavar="FILE")
    page.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    add(_schema)


def run(args: Namespace) -> int:
    return args.report_action(args)


def _show(args: Namespace) -> int:
    """print the summary; exit 1 if a point failed"""
    from ..report import json_file
    from ..report.summary import Summary

    reports = json_file.read(args.file).reports
    if not reports:
        raise UsageError(f"{str(args.file)!r} holds no points")
    _print(Summary(reports))
    return int(any(report.status in ("failed", "error") for report in reports))


def _merge(args: Namespace) -> int:
    """join the reports of shards into one"""
    from ..report import json_file, shards

    _save(json_file.write, shards.merge([json_file.read(path) for path in args.files]), args.output)
    return 0


def _compare(args: Namespace) -> int:
    """list new failures, accuracy that got worse and points that vanished; exit 1 if any"""
    from ..report import json_file, regressions
    from ..report.terminal_rich import Lines

    if not 1 <= args.factor < float("inf"):
        raise UsageError(f"--factor must be a number of at least 1, not {args.factor}")
    found = regressions.find(json_file.read(args.old), json_file.read(args.new), args.factor)
    _print(Lines(found.lines()))
    return int(bool(found))


def _html(args: Namespace) -> int:
    """turn a report into a page"""
    from ..report import html, json_file

    loaded = json_file.read(args.file)
    if args.output.exists() and args.output.samefile(args.file):
        raise UsageError(f"the page would replace its own report, {str(args.file)!r}")
    _save(html.write, loaded, args.output)
    return 0


def _schema(args: Namespace) -> int:
    """print the JSON Schema of a report"""
    import json

    from ..report import json_file

    print(json.dumps(json_file.schema(), indent=1))
    return 0


def _save(write: Callable[[Run, Path], None], content: Run, path: Path) -> None:
    from collections import Counter

    try:
        write(content, path)
    except OSError as error:
        raise UsageError(f"cannot write {str(path)!r}: {error.strerror}") from None
    counts = Counter(report.status for report in content.reports).most_common()
    print(f"Wrote {str(path)!r}: {', '.join(f'{n:,} {word}' for word, n in counts) or 'no points'}")


def _print(renderable: Any) -> None:
    from rich.console import Console

    Console().print(renderable)

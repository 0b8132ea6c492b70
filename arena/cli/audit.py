"""Find the wrong kernels that cases would let through."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files or folders of cases (default: the catalogue)",
    )
    parser.add_argument("--seed", type=int, default=0, help="as --arena-seed (default: 0)")


def run(args: Namespace) -> int:
    from rich.console import Console

    from ..audit import audit, suites_in
    from ..audit.findings import closing_lines
    from ..errors import UsageError
    from ..report.terminal_rich import Lines

    if args.seed < 0:
        raise UsageError(f"--seed must be at least 0, not {args.seed}")
    console, verdicts = Console(), []
    for suite in suites_in(args.paths, args.seed):
        verdicts.append(verdict := audit(suite))
        if lines := verdict.lines():
            console.print(Lines(lines))
    console.print(Lines(closing_lines(verdicts)))
    if any(verdict.error for verdict in verdicts):
        return 2
    return int(any(verdict.blind_spots for verdict in verdicts))

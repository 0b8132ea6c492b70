"""`arena list`."""

import argparse
import json

from ..errors import unknown
from . import index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", nargs="?", metavar="OP", help="show how to write a kernel for it")
    parser.add_argument("--json", action="store_true", help="a list of objects, for programs")
    parser.add_argument("--markdown", action="store_true", help="a table, for documents")


def run(args: argparse.Namespace) -> int:
    entries = index.entries()
    if args.op is not None:
        by_name = {entry["op"]: entry for entry in entries}
        if args.op not in by_name:
            raise unknown("operator", args.op, by_name)
        from . import operators

        entries = [by_name[args.op] | operators.describe(args.op)]
        if not args.json:
            print(operators.as_text(entries[0]))
            return 0
    if args.json:
        print(json.dumps(entries, indent=2))
        return 0
    rows = [("operator", "places", "dtypes")]
    rows += [(e["op"], " ".join(e["places"]), " ".join(e["dtypes"])) for e in entries]
    if args.markdown:
        rows.insert(1, ("---",) * 3)
        print("\n".join(f"| {' | '.join(row)} |" for row in rows))
        return 0
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    print("\n".join(f"{op:{first}}  {where:{second}}  {dtypes}" for op, where, dtypes in rows))
    return 0

"""Prints the table of speeds, with peers measured in the same run.

python -m benchmarks [PART [WORD...]] measures one part, and only rows whose name has every WORD.
"""

import argparse
import os
import tempfile
from importlib import import_module

from .table import print_rows

PARTS = ("compare", "budget", "checks", "gradients", "sweeps", "growth")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("part", nargs="?", choices=PARTS)
parser.add_argument("words", nargs="*")
args = parser.parse_args()
with tempfile.TemporaryDirectory() as os.environ["ARENA_FOLDER"]:
    print_rows(
        row
        for part in ([args.part] if args.part else PARTS)
        for row in import_module(f"benchmarks.{part}").rows(
            lambda name: all(word in name for word in args.words)
        )
    )

"""Check CPU operators of torch, JAX and ONNX Runtime against plain NumPy baselines.

    python benchmarks/libraries/survey.py                  # everything
    python benchmarks/libraries/survey.py onnx/ softmax    # names that match any of these patterns

A name is library/operator/dtype. `outcomes.py` says which subjects are rejected, and why. Those are
checked again with the cause set aside, so that one finding does not hide another. The exit status
is 1 if an outcome has changed.
"""

import argparse
import contextlib
import re
import sys
import tempfile
import warnings
from collections import Counter

import binary
import layers
import rows
import unary
from outcomes import finding_for
from subjects import Subject

import arena

OPERATORS = [*unary.OPERATORS, *binary.OPERATORS, *rows.OPERATORS, *layers.OPERATORS]
NO_SUCH_DTYPE = re.compile(
    "not implemented for|NOT_IMPLEMENTED|INVALID_GRAPH|"
    "must be either float|(16|type|F32') is not supported"
)


def rejection(subject: Subject, **options) -> arena.PrecisionError | None:
    operator = subject.operator
    stated = {"inputs": operator.inputs, "dtypes": [subject.dtype], "arrays": subject.arrays}
    try:
        arena.check(subject.kernel(), operator.baseline, **stated | operator.options | options)
    except arena.PrecisionError as error:
        return error
    return None


def examine(subject: Subject, seed: int) -> tuple[str, str]:
    """The outcome, and what there is to say about it."""
    finding, error = finding_for(subject.name), rejection(subject, seed=seed)
    if error is None:
        return ("CHANGED", f"passes; expected: {finding.what}") if finding else ("passes", "")
    if NO_SUCH_DTYPE.search(error.report.failure.message):
        return "not offered", ""
    if finding is None:
        return "CHANGED", f"expected to pass\n{error}"
    if finding.aside and (further := rejection(subject, seed=seed, **finding.aside)):
        return "CHANGED", f"rejected with {finding.aside} too\n{further}"
    return finding.kind, finding.what


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", type=re.compile, help="regular expressions")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    subjects = [
        subject
        for operator in OPERATORS
        for subject in operator.subjects()
        if not args.patterns or any(pattern.search(subject.name) for pattern in args.patterns)
    ]
    if not subjects:
        parser.error("no name matches; they look like torch/softmax/float32")
    warnings.simplefilter("ignore")  # of empty means, and of deprecations in the libraries

    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as replays, contextlib.chdir(replays):
        for subject in subjects:
            try:
                outcome, detail = examine(subject, args.seed)
            except arena.UsageError as error:
                outcome, detail = "CHANGED", f"no verdict: {error}"
            counts[outcome] += 1
            print(f"{subject.name:36} {outcome:11} {detail}".rstrip(), flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return int("CHANGED" in counts)


if __name__ == "__main__":
    sys.exit(main())

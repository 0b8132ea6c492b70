"""Score a checker on the zoo: faults caught, and sound kernels wrongly rejected.

A checker gets a kernel, a NumPy baseline and symbolic shapes: no tolerance and no hint. The faults
are model-written, after mechanisms in public bug reports.

    python benchmarks/zoo/score.py                            # the first set; needs torch
    python benchmarks/zoo/score.py --checker opinfo           # another suite's default recipe
    python benchmarks/zoo/score.py fresh_faulty fresh_sound   # also SciPy, JAX and ONNX Runtime

The recipes know no value ranges or per-input dtypes, so they score the first set only.
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
import warnings

from recipes import RECIPES


def arena_rejects(subject, seed) -> bool:
    import arena

    inputs = {
        name: spec if isinstance(spec, str) else arena.Input(**spec)
        for name, spec in subject.operator.inputs.items()
    }
    declared = {"compute": subject.compute} if subject.compute else {}
    try:
        arena.check(
            subject.kernel,
            subject.operator.baseline,
            inputs=inputs,
            dtypes=[subject.dtype],
            seed=seed,
            **declared,
        )
    except arena.PrecisionError:
        return True
    return False


def mistake(rejects, subject, seed) -> str | None:
    try:
        if rejects(subject, seed) == bool(subject.fault):
            return None
    except Exception as error:  # no verdict is a wrong verdict
        return f"no verdict ({error!r:.200})"
    return "missed" if subject.fault else "false alarm"


def main() -> int:
    checkers = {"arena": arena_rejects} | {name: r.rejects for name, r in RECIPES.items()}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("modules", nargs="*", default=["faulty", "sound"])
    parser.add_argument("--checker", choices=checkers, default="arena")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # the kernels overflow on purpose

    subjects = [s for name in args.modules for s in importlib.import_module(name).SUBJECTS]
    # Failures saved by an earlier run would run first, and flatter the score.
    saved = tempfile.TemporaryDirectory()
    os.environ["ARENA_FOLDER"] = saved.name
    start = time.perf_counter()
    wrong = []
    for s in subjects:
        if what := mistake(checkers[args.checker], s, args.seed):
            wrong.append(s)
            print(s.name, s.dtype, what, flush=True)
    faults, missed = (sum(bool(s.fault) for s in group) for group in (subjects, wrong))
    print(
        f"{args.checker}: caught {faults - missed}/{faults},",
        f"false alarms {len(wrong) - missed}/{len(subjects) - faults},",
        f"{time.perf_counter() - start:.0f} s",
    )
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())

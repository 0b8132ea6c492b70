"""Reports for the tests of summaries and files."""

from math import inf, nan

from arena.report.difference import Difference, Element, ErrorMap
from arena.report.model import Accuracy, Coverage, Failure, Operand, Report
from arena.report.run import Environment, Run

ENVIRONMENT = Environment(7, "Linux x86_64", {"numpy": "2.1.0"}, {"cpu": "x86_64"})
HOSTILE = "</script><img src=x onerror=window.hacked=1><!--[bold red]\x1b[2J$style\u202e"


def passing(op="relu", place="cpu", dtype="float32", used=0.25, ulp=1.0, **params):
    return Report(
        case=op.title(),
        op=op,
        params={name: repr(value) for name, value in params.items()},
        place=place,
        dtype=dtype,
        alias="def",
        coverage=Coverage(3, 9, 72, sizes={"n": (1, 17)}, layouts=["dense"]),
        accuracy=Accuracy(
            "traced", max_abs=ulp * 1e-7, max_ulp=ulp, budget_used=used, by_size=[(16, used)]
        ),
    )


def failing(op="relu", cause="tail", **keywords):
    report = passing(op, **keywords)
    worst = [Element((1, 0, 3), 2.5, 1.0, 1e-6, {"x": 1.0}), Element((1, 1, 3), nan, -inf)]
    wrong = [[[0, 0, 0, 0], [0, 0, 0, 0]], [[0, 0, 0, 1], [0, 0, 0, 1]]]
    difference = Difference("out", (2, 2, 4), "float32", 2, 1.5, inf, 1e7, 1, worst)
    difference.map = ErrorMap((2, 2, 4), (1, 1, 1), wrong)
    difference.ulp_histogram = [0] * 24 + [1]
    report.status, report.rerun = "failed", "pytest -k relu"
    report.failure = Failure(
        "values",
        "2 of 16 elements of out are wrong.",
        diagnosis=f"The {cause} is wrong.",
        cause=cause,
        operands=[Operand("x", (2, 2, 4), "float32")],
        differences=[difference],
    )
    return report


def not_run(status="skipped", reason="no CUDA device", op="relu", place="cuda", **keywords):
    report = passing(op, place, **keywords)
    report.status, report.reason = status, reason
    report.coverage, report.accuracy = Coverage(), Accuracy()
    return report


def hostile():
    report = failing(HOSTILE, HOSTILE, place=HOSTILE, dtype=HOSTILE)
    report.case = report.alias = report.rerun = HOSTILE
    report.params, report.notes = {HOSTILE: HOSTILE}, [HOSTILE]
    failure = report.failure
    failure.traceback = failure.replay = failure.regression_test = HOSTILE
    failure.operands[0].name = failure.differences[0].name = HOSTILE
    return report


def run_of(*reports):
    return Run(list(reports), ENVIRONMENT)

"""The table at the end of a run, and failures grouped by cause."""

import io
import pickle
from itertools import product

import numpy as np
import pytest
from rich.console import Console
from sample_reports import failing, hostile, not_run, passing

import arena
from arena.dtypes import DTYPES
from arena.report.groups import group_key
from arena.report.summary import Summary


def rows(*reports):
    return [line.split() for line in str(Summary(reports)).splitlines()]


def pattern(fails, **grid):
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    summary = Summary((failing if fails(**point) else passing)(**point) for point in points)
    [(_, group)] = summary.groups.largest_first()
    return summary.groups.pattern(group)


def test_row_has_counts_and_the_worst_error():
    table = rows(
        passing(ulp=2, used=0.1),
        passing(ulp=1, used=0.4),
        not_run("unsupported", "needs w % 4 == 0", place="cpu"),
        not_run(),
    )
    assert ["relu", "float32", "2", ".", ".", "1", "2e-07", "2", "40%"] in table
    assert ["relu", "float32", ".", ".", "1", "-", "-", "-"] in table
    assert ["Skipped", "1", "point:", "no", "CUDA", "device"] in table


def errors_of(kernel, baseline, spec):
    report = arena.check(kernel, baseline, inputs={"x": spec})
    return report.accuracy, [float(text) for text in rows(report)[2][-3:-1]]


def test_huge_probes_do_not_hide_the_error_on_ordinary_data():
    accuracy, (absolute, ulp) = errors_of(lambda x: x / 3 * 3, lambda x: x / 3 * 3 + 0, "n")
    assert accuracy.max_abs > 1e10
    assert (absolute < 1e-6, ulp <= 1) == (True, True)


def test_a_small_result_does_not_inflate_the_ulp():
    x = np.array([1000, 100.00001], "float32")
    accuracy, (absolute, ulp) = errors_of(lambda x: x * 0.7 - 69, lambda x: x * 0.7 - 69, x)
    assert accuracy.max_ulp > 4
    assert ulp == pytest.approx(accuracy.max_abs / np.spacing(np.float32(631)), rel=0.05)
    assert absolute == pytest.approx(accuracy.max_abs, rel=0.05)


def test_large_catalogue_stays_short_and_narrow():
    ops = [f"operator_{n}" for n in range(129)] + ["fusion_elementwise_add_activation"]
    reports = [passing(op, dtype=dtype) for op in ops for dtype in DTYPES]
    reports += [not_run(op=op) for op in ops] + [failing(ops[5], dtype="bfloat16")]
    lines = str(Summary(reports)).splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) < 155
    assert ["operator_5", "bfloat16", "1", "1"] in [line.split()[:4] for line in lines]
    assert any(line.startswith("130 operators") for line in lines)


def test_simulated_place_says_so():
    assert "not a GPU" in str(Summary([passing(place="cuda-sim")]))


def test_500_failures_print_as_one_group():
    reports = [(failing if w == 3 else passing)(n=n, w=w, p=1) for n in range(500) for w in (3, 4)]
    text = str(Summary(reports))
    assert text.count("The tail is wrong.") == 1
    assert "500 points of relu on cpu" in text
    assert "all have w = 3\n" in text
    assert text == str(Summary(reports[::-1]))


def test_pattern_names_only_what_sets_the_failures_apart():
    grid = {"h": (1, 2), "w": (3, 4, 6), "dtype": ("float32", "float16")}
    assert pattern(lambda h, w, dtype: (h, w) == (1, 3), **grid) == "all have h = 1, w = 3"
    assert pattern(lambda h, w, dtype: w != 4, **grid) == "all have w = 3 or 6"
    assert pattern(lambda h, w, dtype: dtype == "float16", **grid) == "all have dtype = float16"
    assert pattern(lambda h, w, dtype: h + w == 5 or w == 3, **grid) == ""
    assert pattern(lambda h, w, dtype: True, **grid) == ""


def test_groups_follow_cause_kernel_and_place():
    assert group_key(failing(w=1)) == group_key(failing(w=2, dtype="float16"))
    others = failing(), failing(cause="layout"), failing("tanh"), failing(place="cuda")
    assert len(set(map(group_key, others))) == 4
    errors = [not_run("error", f"bad shape ({n}, 2)") for n in (1, 20)]
    assert group_key(errors[0]) == group_key(errors[1]) != group_key(not_run("error", "no file"))


def test_passes_take_no_more_memory_as_they_grow():
    few, many = (Summary(passing(n=n) for n in range(count)) for count in (300, 3000))
    assert len(pickle.dumps(many)) == len(pickle.dumps(few))


def test_names_stay_text():
    console = Console(file=io.StringIO(), width=80)
    console.print(Summary([hostile(), hostile()]))
    text = console.file.getvalue()
    assert "[bold red]" in text
    assert all(line.isprintable() for line in text.split("\n"))

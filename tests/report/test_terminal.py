import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from arena.compare import compare
from arena.errors import PrecisionError
from arena.report.model import Accuracy, Coverage, Failure, Operand, Report
from arena.report.terminal import render, render_text

RERUN = "pytest 'tests/" + "very/long/" * 12 + "test_add.py::Add[dims=3x17-cpu-float32]'"


def failed(shape=(2, 40, 17), **changes):
    expected = np.linspace(1, 2, np.prod(shape), dtype="float32").reshape(shape)
    actual = expected.copy()
    actual[..., -1] *= 1.5
    difference = compare(actual, expected, atol=1e-5, name="out")
    for element in difference.worst:
        element.inputs = {"x": 0.25, "y": 7}
    failure = Failure(
        "values",
        "out differs from the baseline.",
        "Only the last n mod 16 columns are wrong.",
        operands=[Operand("x", shape, "float32", "transposed", "normal")],
        sizes={"n": 17},
        differences=[difference],
        mattered=["fails at n = 17, passes at 16", "any values"],
        replay=".arena/my add.npz",
    )
    return Report(
        "Add",
        params={"dims": str(shape)},
        place="cpu",
        dtype="float32",
        status="failed",
        failure=replace(failure, **changes),
        accuracy=Accuracy("traced", budget_used=5300),
        rerun=RERUN,
    )


def printed(report, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    console.print(render(report))
    return console.file.getvalue()


def section(text, label):
    lines = text[text.index(f"\n{label}") + 1 :].splitlines()
    length = next(n for n, line in enumerate([*lines[1:], "end"], 1) if line[0] != " ")
    return [line[10:] for line in lines[:length]]


def test_a_failure_gives_all_the_evidence():
    text = render_text(failed())
    assert text.startswith("Only the last n mod 16 columns are wrong.\n")
    for part in [
        "Add(dims=(2, 40, 17)) on cpu, float32",
        "out differs from the baseline.",
        "x float32[2, 40, 17], transposed, normal; n=17",
        "80 of 1,360 elements (5.9%) in out (2, 40, 17)",
        "1 absolute, 0.5 relative, 8.34e+06 ULP",
        "budget traced through the baseline; exceeded 5,300 times over",
        "fails at n = 17, passes at 16; any values",
        "arena replay '.arena/my add.npz'",
    ]:
        assert part in text
    header, first, *_ = section(text, "Worst")
    assert header.split() == ["index", "x", "y", "actual", "expected", "allowed"]
    assert first.split() == ["[1,", "39,", "16]", "0.25", "7", "3", "2", "1e-05"]
    assert set(section(text, "Map")[1:-1]) == {"." * 16 + "#"}
    assert text == str(PrecisionError(failed()))


def test_the_message_opens_when_there_is_no_diagnosis():
    assert render_text(failed(diagnosis=None)).startswith("out differs from the baseline.\n")


def test_the_map_tells_some_from_all_and_names_the_slice():
    actual = np.zeros((3, 2, 256))
    actual[1, 0, 128:] = 1
    text = render_text(failed(differences=[compare(actual, actual * 0)]))
    _, first, second, slices = section(text, "Map")
    assert (first, second) == ("." * 32 + "+" * 32, "." * 64)
    assert slices.startswith(".+. ")


@pytest.mark.parametrize("shape", [(1,), (70_000,), (300, 300), (9, 2, 3, 2, 50, 70)])
def test_it_fits_a_screen(shape):
    report = failed(shape, mattered=["this mattered"] * 30)
    report.params |= {f"parameter{n}": repr(list(range(99))) for n in range(9)}
    report.failure.operands *= 9
    report.failure.differences *= 30
    for element in report.failure.differences[0].worst:
        element.inputs = dict.fromkeys("abcdefghij", -1.2345678e-100)
    lines = render_text(report).splitlines()
    assert len(lines) <= 24
    assert [line for line in lines if len(line) > 80] == [f"Rerun     {RERUN}"]
    assert "cpu, float32" in render_text(report)
    report.failure.regression_test = code = "def test_add():\n" + "    x = [1]\n" * 13 + "    pass"
    assert len(render_text(report).splitlines()) <= 40
    assert render_text(report).endswith("\n" + code)


def test_rich_shows_the_same_text_and_keeps_the_command_whole():
    assert printed(failed()) == render_text(failed()) + "\n"
    coloured = printed(failed(), force_terminal=True, color_system="standard")
    assert RERUN in coloured
    assert "\x1b[" in coloured


def test_users_text_stays_text():
    text = "[/bold][red]:smile:\x1b[2J\r\u202e"
    report = failed(
        message=text, diagnosis=text, mattered=[text], replay=text, traceback=text,
        regression_test=text, operands=[Operand(text, (), text, text, text)],
    )  # fmt: skip
    report.failure.differences[0].name = report.case = report.alias = report.rerun = text
    report.failure.differences[0].worst[0].inputs = report.params = {text: 1}
    report.params, report.notes = {text: text}, [text]
    for output in (render_text(report), printed(report)):
        assert output.replace("\n", "").isprintable()
        assert output.startswith(r"[/bold][red]:smile:\x1b[2J\r\u202e")


def test_close_values_are_told_apart():
    for actual, expected in [(1 + 2**-52, 1.0), (2**62 + 1, 2**62)]:
        difference = compare(np.array([actual]), np.array([expected]))
        row = section(render_text(failed(differences=[difference])), "Worst")[1].split()
        assert (float(row[1]), row[1] != row[2]) == (float(actual), True)


def test_a_kernel_that_raised_shows_the_end_of_its_traceback():
    trace = f'  File "{"/deep" * 40}/k.py", line 7, in add\n' * 50 + "IndexError: too far"
    lines = render_text(failed(kind="raised", differences=[], traceback=trace)).splitlines()
    assert lines[lines.index("IndexError: too far") - 1].endswith('/k.py", line 7, in add')
    assert len(lines) <= 24


def test_a_pass_says_what_was_tried():
    coverage = Coverage(12, 30, 4000, 40, {"outside the domain": 2}, {"n": (0, 65537)}, ["dense"])
    coverage.values = ["log-spread"] * 30
    accuracy = Accuracy("stated", abs_error=0.01, budget_used=0.25, stated_over_derived=350)
    text = str(Report("Add", place="cuda-sim", coverage=coverage, accuracy=accuracy))
    for part in [
        "PASSED    Add on cuda-sim (simulated",
        "12 trials, 30 calls, 4,000 elements",
        "n 0 to 65,537",
        "log-spread and 20 more",
        "2 trials: outside the domain",
        "40 elements (1%)",
        "0.01; 25% used; stated tolerance 350x looser than the derived one",
    ]:
        assert part in text


def test_a_skip_gives_its_reason():
    text = str(Report("Add", place="cuda", status="unsupported", reason="no float64 kernel"))
    assert text == "UNSUPPORTED Add on cuda\nReason    no float64 kernel"

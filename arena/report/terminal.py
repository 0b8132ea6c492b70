"""A report on one screen of 80 columns, as plain text or for rich."""

import shlex
from typing import TYPE_CHECKING

from .cells import setting_of
from .model import Accuracy, Coverage, Failure, Operand, Report
from .terminal_difference import count_of, error_map, summary, worst_table
from .terminal_lines import (
    GUTTER,
    WIDTH,
    Line,
    amount,
    clip,
    command,
    counted,
    entry,
    escape,
    labelled,
    listing,
    paragraph,
    percent,
    plain,
    wrap,
)

if TYPE_CHECKING:
    from rich.console import RenderableType

_SCREEN, _SCREEN_WITH_TEST = 24, 40
# From roomy to tight: worst elements, map rows, lines of any other entry.
_DETAIL = [(5, 8, 4), (5, 4, 3), (3, 4, 3), (3, 2, 2), (2, 1, 2)]
_COLOURS = {"passed": "green", "failed": "red", "error": "red"}
_METHODS = {
    "exact": "equal to the rounded baseline",
    "traced": "budget traced through the baseline",
    "sampled": "budget estimated by sampling the baseline",
    "custom": "judged by the case",
}


def render_text(report: Report) -> str:
    """The report without colour."""
    return plain(report_lines(report))


def render(report: Report) -> "RenderableType":
    """The report for `rich.console.Console.print`."""
    from .terminal_rich import Lines

    return Lines(report_lines(report))


def report_lines(report: Report) -> list[Line]:
    failure = report.failure
    if failure is None:
        return _without_failure(report)
    test: list[Line] = []
    if failure.regression_test:
        code = failure.regression_test.rstrip().split("\n")
        test = [[("Regression test to paste:", "dim")], *([(escape(line), "")] for line in code)]
    for detail in _DETAIL:
        lines = _failure(report, failure, *detail)
        if len(lines) <= min(_SCREEN, _SCREEN_WITH_TEST - len(test)):
            break
    return lines + test


def _heading(report: Report, most: int) -> list[Line]:
    params = ", ".join(f"{name}={clip(value, 40)}" for name, value in report.params.items())
    where = [setting_of(report), f"seed {report.seed}" if report.seed else ""]
    what = escape(f"{report.case}({params})" if params else report.case)
    setting = escape(", ".join(filter(None, where)))
    whole = f"{what} on {setting}" if report.place else ", ".join(filter(None, [what, setting]))
    status = report.status.upper()
    room = WIDTH - max(GUTTER, len(status) + 1)
    # Apart, so that long parameters cannot push out the place.
    texts = [whole] if len(whole) <= room else wrap(what, room, most) + wrap(setting, room, 2)
    style = f"bold {_COLOURS.get(report.status, 'yellow')}"
    labels = [status] + [""] * len(texts)
    return [
        [(label.ljust(WIDTH - room), style), (text, "bold")]
        for label, text in zip(labels, texts, strict=False)
    ]


def _failure(report: Report, failure: Failure, worst: int, map_rows: int, most: int) -> list[Line]:
    lines = paragraph(failure.diagnosis or failure.message, "bold", 3 * most)
    lines += _heading(report, most)
    if failure.diagnosis and failure.message not in failure.diagnosis:
        lines += entry("Seen", failure.message, most)
    inputs = [_operand(operand) for operand in failure.operands]
    sizes = ", ".join(f"{name}={size}" for name, size in failure.sizes.items())
    lines += entry("Inputs", "; ".join(filter(None, [*inputs, sizes])), most)
    if failure.traceback:
        last = failure.traceback.rstrip().split("\n")[-3 * most :]
        lines += [[(_traceback_line(line), "")] for line in last]
    if failure.differences:
        first, *others = failure.differences
        lines += summary(first)
        lines += entry("Allowed", _allowance(report.accuracy, failed=True), most)
        lines += worst_table(first.worst[:worst]) + error_map(first.map, map_rows)
        also = (f"{clip(other.name, 40)}: {count_of(other)}" for other in others[:20])
        lines += entry("Also", "; ".join(also), most)
    lines += entry("Mattered", "; ".join(failure.mattered), most)
    lines += entry("Note", "\n".join(report.notes), most)
    if failure.replay:
        lines += command("Replay", f"arena replay {shlex.quote(failure.replay)}")
    if report.rerun:
        lines += command("Rerun", report.rerun)
    return lines


def _traceback_line(line: str) -> str:
    head, line = '  File "', escape(line)
    if line.startswith(head) and len(line) > WIDTH:  # the end names the file, line and function
        return f"{head}...{line[len(head) + 3 - WIDTH :]}"
    return clip(line, WIDTH)


def _operand(operand: Operand) -> str:
    traits = [operand.layout if operand.layout != "dense" else "", operand.values]
    head = f"{clip(operand.name, 30)} {operand.dtype}{list(operand.shape)}"
    return ", ".join(filter(None, [head, *traits]))


def _allowance(accuracy: Accuracy, failed: bool) -> str:
    if accuracy.method == "stated":
        terms = [f"{accuracy.abs_error:g}"] if accuracy.abs_error else []
        terms += [f"{accuracy.rel_error:g} * |expected|"] if accuracy.rel_error else []
        text = " + ".join(terms) or "no error"
    elif accuracy.method == "exact" and failed:
        text = "no error"
    else:
        text = _METHODS.get(accuracy.method, accuracy.method)
    if accuracy.method_reason:
        text += f" ({clip(accuracy.method_reason, 70)})"
    used = accuracy.budget_used
    if 2 <= used < float("inf"):
        text += f"; exceeded {amount(used)} times over"
    elif 0 < used < 2 and (used > 1 or not failed):
        text += f"; {percent(used)} used"
    if ratio := accuracy.stated_over_derived:
        word, factor = ("looser", ratio) if ratio >= 1 else ("tighter", 1 / ratio)
        text += f"; stated tolerance {amount(factor)}x {word} than the derived one"
    return text


def _without_failure(report: Report) -> list[Line]:
    lines = _heading(report, 3) + entry("Reason", report.reason or "", 12)
    if report.passed:
        accuracy = report.accuracy
        lines += _coverage(report.coverage)
        label = "Result" if accuracy.method == "exact" else "Allowed"
        lines += entry(label, _allowance(accuracy, failed=False))
        if accuracy.max_abs:
            largest = f"{amount(accuracy.max_abs)} absolute, {amount(accuracy.max_ulp)} ULP"
            if accuracy.ordinary_abs not in (None, accuracy.max_abs):
                largest += f"; on ordinary data, {amount(accuracy.ordinary_abs or 0)} absolute"
            lines += entry("Largest", largest)
        ranges = [
            f"{low:.3g} to {high:.3g}: {amount(ulps)} ULP"
            for low, high, ulps in sorted(accuracy.by_range, key=lambda row: -row[2])[:3]
            if ulps
        ]
        lines += labelled("Hardest", [[(text, "")] for text in ranges])
    lines += entry("Note", "\n".join(report.notes), 6)
    if report.rerun and report.status == "error":
        lines += command("Rerun", report.rerun)
    return lines


def _coverage(coverage: Coverage) -> list[Line]:
    if not coverage.trials:
        return []
    counts = {"trial": coverage.trials, "call": coverage.calls, "element": coverage.elements}
    tried = ", ".join(counted(count, noun) for noun, count in counts.items())
    sizes = ", ".join(
        f"{name} {low:,}" + (f" to {high:,}" if high != low else "")
        for name, (low, high) in coverage.sizes.items()
    )
    left_out = (f"{counted(n, 'trial')}: {reason}" for reason, n in coverage.left_out.items())
    unjudged = counted(coverage.unjudged, "element")
    if coverage.unjudged and coverage.elements:
        unjudged += f" ({percent(coverage.unjudged / coverage.elements)})"
    return [
        *entry("Tried", tried),
        *entry("Sizes", sizes, 2),
        *listing("Layouts", coverage.layouts),
        *listing("Values", coverage.values),
        *entry("Left out", "; ".join(left_out) or "nothing"),
        *entry("Unjudged", unjudged if coverage.unjudged else "nothing"),
    ]

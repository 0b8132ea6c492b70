"""What `arena diff` prints: the first tensor that diverges, and a line for the others."""

from dataclasses import replace

from .model import Report
from .terminal import report_lines
from .terminal_difference import count_of
from .terminal_lines import Line, amount, clip, counted, entry, labelled, listing, paragraph

_LISTED = 5


def dump_lines(reports: list[Report], ignored: list[str]) -> list[Line]:
    compared = [report for report in reports if report.status != "error"]
    failures = [report.failure for report in compared if report.failure]
    lines = _divergence(compared) if failures else _agreement(compared, len(reports))
    later = [failure.differences[0] for failure in failures[1:]]
    texts = [
        clip(f"{clip(other.name, 24)}: {count_of(other)}, up to {amount(other.max_abs)}", 70)
        for other in later[:_LISTED]
    ]
    if len(later) > _LISTED:
        texts.append(f"and {len(later) - _LISTED:,} more")
    lines += labelled("Later", [[(text, "")] for text in texts])
    return lines + listing("Ignored", ignored)


def _divergence(reports: list[Report]) -> list[Line]:
    position, first = next((n, report) for n, report in enumerate(reports) if report.failure)
    assert first.failure
    if len(reports) == 1:
        return report_lines(first)
    name = clip(first.failure.differences[0].name, 200)
    differing = sum(not report.passed for report in reports)
    sentence = f"First to diverge: {name} (tensor {position + 1:,} of {len(reports):,}; "
    sentence += f"{differing:,} differ{'s' if differing == 1 else ''})."
    message = " ".join(filter(None, [sentence, first.failure.diagnosis]))
    failure = replace(first.failure, message=message, diagnosis=None)
    return report_lines(replace(first, failure=failure))


def _agreement(reports: list[Report], total: int) -> list[Line]:
    elements = counted(sum(report.coverage.elements for report in reports), "element")
    agree = f"{counted(len(reports), 'tensor')} ({elements}) within tolerance"
    if len(reports) < total:
        return paragraph(f"{agree}; {total - len(reports):,} not compared.", "bold yellow")
    worst = max(reports, key=lambda report: report.accuracy.max_abs)
    largest = f"{amount(worst.accuracy.max_abs)} absolute, in {worst.params['tensor']}"
    return [
        [("PASSED    ", "bold green"), (agree, "bold")],
        *entry("Largest", largest if worst.accuracy.max_abs else "no error"),
    ]

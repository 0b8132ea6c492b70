"""One report for a check that passed in several dtypes."""

from dataclasses import replace

from .model import Coverage, Report


def merge_dtypes(reports: list[Report]) -> Report:
    """Coverage is added up; accuracy is that of the dtype that came closest to its limit."""
    if len(reports) == 1:
        return reports[0]
    total = Coverage()
    for part in (report.coverage for report in reports):
        total.trials += part.trials
        total.calls += part.calls
        total.elements += part.elements
        total.unjudged += part.unjudged
        for reason, count in part.left_out.items():
            total.left_out[reason] = total.left_out.get(reason, 0) + count
        for name, ends in part.sizes.items():
            both = (*ends, *total.sizes.get(name, ends))
            total.sizes[name] = min(both), max(both)
        total.layouts = list(dict.fromkeys(total.layouts + part.layouts))
        total.values = list(dict.fromkeys(total.values + part.values))
    return replace(
        max(reports, key=lambda report: report.accuracy.budget_used),
        dtype=", ".join(report.dtype for report in reports),
        coverage=total,
        notes=list(dict.fromkeys(note for report in reports for note in report.notes)),
    )

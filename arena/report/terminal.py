"""A report as text."""

from .model import Report


def render_text(report: Report) -> str:
    failure = report.failure
    head = f"{report.status}: {report.case} {report.place} {report.dtype}"
    return f"{failure.diagnosis or failure.message}\n{head}" if failure else head


def render(report: Report) -> object:
    from rich.text import Text

    return Text(render_text(report))

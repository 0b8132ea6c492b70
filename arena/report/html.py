"""The HTML report: one page that needs no other file."""

import os
from html import escape

from ..files import write_atomically
from .run import Run
from .summary import Summary


def write(run: Run, path: str | os.PathLike[str]) -> None:
    summary = Summary()
    for report in run.reports:
        summary.add(report)
    page = f"<!doctype html><meta charset=utf-8><title>Arena</title><pre>{escape(str(summary))}"
    write_atomically(path, page.encode())

"""What the audit found, and its lines for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ..report.terminal_lines import Line, clip, command, counted, entry


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str  # a short stable name
    problem: str
    remedy: str  # the change to the case that closes it
    is_note: bool = False  # worth knowing, but often intended


@dataclass(slots=True)
class Verdict:
    """On all the cases of one operator in one file."""

    op: str
    path: str
    cases: list[str]
    points: int
    versions: int = 0
    findings: list[Finding] = field(default_factory=list)
    error: str | None = None  # a mistake in a case, which stopped its audit

    @property
    def blind_spots(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.is_note]

    def lines(self) -> list[Line]:
        if not self.findings and not self.error:
            return []
        label = "ERROR" if self.error else "BLIND" if self.blind_spots else "NOTE"
        title = clip(f"{self.op}: {', '.join(self.cases)}", 70)
        style = "bold yellow" if label == "NOTE" else "bold red"
        lines = [[(f"{label:10}", style), (title, "bold")], *command("File", self.path)]
        lines += entry("Mistake", self.error or "", 12)
        remedies = [finding.remedy for finding in self.findings]
        ordered = sorted(self.findings, key=lambda f: (f.is_note, remedies.index(f.remedy)))
        for remedy, findings in groupby(ordered, key=lambda finding: finding.remedy):
            for finding in findings:
                lines += entry("Note" if finding.is_note else "Found", finding.problem, 5)
            lines += entry("  Fix", remedy, 5)
        return [*lines, []]


def closing_lines(verdicts: Sequence[Verdict]) -> list[Line]:
    blind = [verdict for verdict in verdicts if verdict.blind_spots]
    count = sum(len(verdict.blind_spots) for verdict in blind)
    errors = sum(verdict.error is not None for verdict in verdicts)
    outcome = [f"{counted(count, 'blind spot')} in {counted(len(blind), 'operator')}"][:count]
    outcome += [f"{counted(errors, 'operator')} could not be audited"][:errors]
    work = [
        counted(len(verdicts), "operator"),
        counted(sum(verdict.points for verdict in verdicts), "point"),
        counted(sum(verdict.versions for verdict in verdicts), "wrong version"),
    ]
    style = "bold red" if outcome else "bold green"
    return [*entry("Audited", ", ".join(work)), [("; ".join(outcome) or "Clean", style)]]

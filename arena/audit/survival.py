"""Puts wrong versions through a suite's trials, and reports those that come out alive."""

from ..engine.expectation import Expectation
from .activations import of_activations
from .attributes import of_attributes
from .findings import Finding
from .suite import Suite, declared_trial, visit_trials
from .versions import Version, of_tensors
from .witnesses import Witness, witnesses


def blind_spots(suite: Suite) -> tuple[int, list[Finding]]:
    """The number of versions, and those that are wrong and yet pass."""
    versions = [*of_tensors(suite), *of_activations(suite), *of_attributes(suite)]
    # Cheap steps first: most versions fall to a sample, and most others are the same function.
    alive = [version for version in versions if all(map(version.passes, suite.samples))]
    wrong = _exposed(suite, alive)
    _drop_caught(suite, wrong)
    return len(versions), _findings([(v, wrong[v]) for v in versions if v in wrong])


def _exposed(suite: Suite, versions: list[Version]) -> dict[Version, Witness]:
    wrong: dict[Version, Witness] = {}
    for witness in witnesses(suite) if versions else ():
        wrong |= {v: witness for v in versions if v not in wrong and witness.exposes(v)}
        if len(wrong) == len(versions):
            break
    return wrong


def _drop_caught(suite: Suite, wrong: dict[Version, Witness]) -> None:
    """Take out of `wrong` what any trial catches: declared points first, then their probes."""

    def matters(dtype: str) -> bool:
        return any(version.dtype in (None, dtype) for version in wrong)

    def try_all(expected: Expectation) -> bool:
        for version in [version for version in wrong if not version.passes(expected)]:
            del wrong[version]
        return not matters(expected.subject.dtype)

    open_to_probes = []
    for subject in suite.subjects():
        if not wrong:
            return
        if matters(subject.dtype):
            if expected := declared_trial(subject):
                try_all(expected)
            if not expected or expected.trial.source.sizes or expected.trial.source.inputs:
                open_to_probes.append(subject)
    # Probes are likeliest to catch a version at the point where other data did.
    promising = {id(witness.expected.subject.case) for witness in wrong.values()}
    for subject in sorted(open_to_probes, key=lambda subject: id(subject.case) not in promising):
        if matters(subject.dtype):
            visit_trials(subject, try_all)


def _is_note(version: Version, witness: Witness) -> bool:
    """The case has one value that matters, and a kernel would have to contain just that one."""
    return version.is_far_fetched and witness.is_new_point


def _findings(survivors: list[tuple[Version, Witness]]) -> list[Finding]:
    """One for each bug, however many versions of it passed."""
    findings: dict[tuple[str, str], Finding] = {}
    for version, witness in sorted(survivors, key=lambda pair: _is_note(*pair)):
        problem = f"A kernel passes with {version.title}."
        remedy = witness.remedy or version.remedy
        finding = Finding(version.kind, problem, remedy, _is_note(version, witness))
        bug = version.title.partition(" (")[0]
        findings.setdefault((bug, version.remedy if "activation" in bug else ""), finding)
    return list(findings.values())

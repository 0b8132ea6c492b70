"""Merges the runs of several shards into one."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from .model import Report
from .run import Environment, Run


def merge(runs: Sequence[Run]) -> Run:
    """Every verdict is kept. One that several shards hold word for word counts once."""
    reports: list[Report] = []
    kept: Counter[str] = Counter()
    for run in runs:
        seen: Counter[str] = Counter()
        for report in run.reports:
            seen[text := repr(report)] += 1
            if seen[text] > kept[text]:
                kept[text] += 1
                reports.append(report)
    environments = [each for run in runs for each in (run.environment, *run.other_environments)]
    first, *others = _distinct(sorted(environments, key=repr))
    return Run(reports, first, others)


def _distinct(environments: list[Environment]) -> list[Environment]:
    """Shards that differ only in the places that they got to use have one environment."""
    by_the_rest: dict[Hashable, list[Environment]] = {}
    for new in environments:
        rest = new.seed, new.platform, frozenset(new.versions.items())
        distinct = by_the_rest.setdefault(rest, [])
        for position, known in enumerate(distinct):
            joined = replace(known, devices=dict(sorted((known.devices | new.devices).items())))
            if joined == replace(new, devices=new.devices | known.devices):
                distinct[position] = joined
                break
        else:
            distinct.append(new)
    return [each for distinct in by_the_rest.values() for each in distinct]

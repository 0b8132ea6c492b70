"""Turns the planner's probes into what one run tries: capped, thinned, and small ones first."""

import itertools
import math
from dataclasses import dataclass, replace

from . import layouts
from .cost import CostModel
from .effort import Effort
from .planner import Planner
from .probe import Probe
from .space import Space

# By volume. With the declared shape they reach torch.compile's default limit of 8 compilations.
_FEW_SHAPES = (0, 0.25, 0.5, 0.7, 0.85, 0.96, 1)
_FREE = 1 / 30  # of the cap: a trial this small is not counted against the total
_AT_LEAST = 12  # trials, however large the case's fixed sizes are


@dataclass(slots=True)
class Plan:
    probes: list[Probe]
    over_the_cap: int


def make_plan(
    space: Space, effort: Effort, costs: CostModel, seed: int, *, few_shapes: bool
) -> Plan:
    planner = Planner(space, seed, effort.longest)
    # The stages take turns, so that any leading part of the list has every kind of probe.
    stages = [planner.shuffled(stage) for _ in range(effort.rounds) for stage in planner.stages()]
    turns = sorted(
        (
            (position / math.sqrt(len(stage)), probe)
            for stage in stages
            for position, probe in enumerate(stage)
        ),
        key=lambda turn: turn[0],
    )
    probes = [*planner.essentials(), *(probe for _, probe in turns)][: effort.trials]
    if few_shapes:
        probes = _on_few_shapes(probes, planner)
    kept: list[Probe] = []
    spent = 0.0
    for planned in probes:
        probe, share = costs.fit(planned)
        if len(kept) >= _AT_LEAST and spent + share > effort.total:
            probe, share = costs.fit(probe, _FREE)  # its values and layouts still count
        probe = replace(probe, calls=min(probe.calls, effort.calls**2, max(3, int(4 / share))))
        if len(kept) < _AT_LEAST or share <= _FREE or spent + share <= effort.total:
            kept.append(probe)
            spent += share * (share > _FREE)
    kept.sort(key=_volume)
    over_the_cap = len(probes) - len(kept)
    if effort.trials is None and not few_shapes:
        kept += [probe for probe, share in map(costs.fit, planner.descent()) if share <= 1]
    return Plan(kept, over_the_cap)


def _volume(probe: Probe) -> int:
    return math.prod(max(size, 1) for name, size in probe.sizes.items() if name[0] != "*")


def _on_few_shapes(probes: list[Probe], planner: Planner) -> list[Probe]:
    """The same values and layouts, on a few shapes that span the plan's."""
    ordered = sorted(probes, key=_volume)
    shapes = [ordered[round(mark * (len(ordered) - 1))] for mark in _FEW_SHAPES]
    broadcast = [probe for probe in ordered if probe.broadcast]
    shapes[1:2] = broadcast[len(broadcast) // 2 :][:1] or shapes[1:2]
    turns = itertools.cycle(shapes[1:5])
    return shapes + [
        replace(probe, sizes=(shape := next(turns)).sizes, broadcast=shape.broadcast)
        for probe in planner.shuffled(probes)
    ]


def requested(
    space: Space, *, huge_offsets: bool, thorough: bool, negative_strides: bool
) -> list[Probe]:
    """The probes that only some kernels and efforts get."""
    probes = []
    if huge_offsets:
        sizes = dict.fromkeys(space.axes(), 3)
        far = [name for name, choices in space.layouts.items() if "pitched" in choices]
        probes += [Probe(sizes, layouts={name: layouts.FAR}) for name in far]
    if negative_strides:
        strided = [name for name, choices in space.layouts.items() if "stepped" in choices]
        probes += [Probe(layouts={name: layouts.REVERSED}) for name in strided]
    realistic = {name: limit.realistic for name, limit in space.limits.items() if limit.realistic}
    if thorough and realistic:
        probes.append(Probe(realistic))
    return probes

"""Trials in a replay file."""

from dataclasses import replace
from typing import Any

from ..engine.subject import Subject
from ..engine.trial import ANY_VALUE, Trial
from ..errors import UsageError
from ..probes import layouts
from ..probes.probe import Probe
from ..probes.space import Space
from .values import Encoder, decode

_SIMPLE_PATTERNS = ("normal", "counting", "ones", "positive")  # those that shrinking puts in


def encode_trial(trial: Trial, encoder: Encoder, most_bytes: int) -> dict[str, Any]:
    """Past `most_bytes` the arrays are left out, and the probe and the seed stand for them."""
    probe, source = trial.probe, trial.source
    has_room = trial.nbytes <= most_bytes
    keeps_given = sum([array.nbytes for array in probe.given.values()]) <= 2 * most_bytes
    return {
        "seed": source.seed,
        "dtype": source.dtype,
        "probe": {
            "sizes": {name: int(size) for name, size in probe.sizes.items()},
            "values": dict(probe.values),
            "layouts": dict(probe.layouts),
            "broadcast": {name: list(map(int, axes)) for name, axes in probe.broadcast.items()},
            "given": {k: encoder.array(a) for k, a in probe.given.items() if keeps_given},
            "positive": probe.positive,
            "salt": int(probe.salt),
            "calls": int(probe.calls),
            "declared": probe.declared,
        },
        "sizes": {name: int(size) for name, size in source.sizes.items()},
        "layouts": dict(source.layouts),
        "inputs": [[name, trial.tensors[name].shape] for name in trial.inputs],
        "tensors": {n: encoder.array(t) for n, t in trial.tensors.items()} if has_room else None,
    }


def probe_of(data: dict[str, Any], blobs: list[bytes]) -> Probe:
    fields = dict(data["probe"])
    fields["given"] = {key: decode(array, blobs) for key, array in fields["given"].items()}
    fields["broadcast"] = {name: tuple(axes) for name, axes in fields["broadcast"].items()}
    return Probe(**fields)


def rebuild(subject: Subject, data: dict[str, Any], blobs: list[bytes]) -> Trial:
    """The very inputs that were saved, whatever the case would make today."""
    trial = replace(subject, seed=data["seed"]).trial(probe_of(data, blobs))
    if data["tensors"] is not None:
        tensors = {name: decode(array, blobs) for name, array in data["tensors"].items()}
        if set(tensors) != set(trial.tensors):
            raise UsageError(
                f"the case has changed: it had the tensors {', '.join(tensors)}, "
                f"and now has {', '.join(trial.tensors)}"
            )
        trial.tensors = tensors
        trial.source.sizes.update(data["sizes"])
    trial.source.layouts = dict(data["layouts"])
    return trial


def is_allowed(probe: Probe, space: Space | None, subject: Subject) -> bool:
    """Whether a search could still choose this. Sizes and ranges see to that themselves."""
    if space is None:
        return not (probe.values or probe.layouts or probe.given)
    far = [layouts.FAR] if subject.options.huge_offsets else []
    swept = ["every value"] if subject.options.exhaustive or not subject.tolerance else [ANY_VALUE]
    return all(
        layout == layouts.DENSE or (name in space.layouts and layout in space.layouts[name] + far)
        for name, layout in probe.layouts.items()
    ) and all(
        key in space.patterns and pattern in (*space.patterns[key], *_SIMPLE_PATTERNS, *swept)
        for key, pattern in probe.values.items()
    )

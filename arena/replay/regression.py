"""A short test to paste, which makes the failing call with the failing trial first."""

import re
import textwrap
from dataclasses import replace
from typing import Any

from ..compare import identical
from ..domain import LeftOut
from ..engine.subject import Subject
from ..engine.trial import ANY_VALUE, Trial
from ..errors import UsageError
from ..probes.probe import Probe
from . import calls
from .literals import MOST_ELEMENTS, Literals
from .references import Unnamed

_WIDTH = 80


def source(subject: Subject, smallest: Trial, original: Trial, path: str | None) -> str | None:
    """Where the call has no short spelling, the test replays the file at `path`."""
    try:
        body = _body(subject, smallest, original)
    except Unnamed:
        if path is None:
            return None
        body = ["from arena.replay import reproduces", f"assert not reproduces({path!r})"]
    name = re.sub(r"[^a-z0-9]+", "_", subject.kernel.op.lower()).strip("_")[:40]
    return f"def test_{name}_regression():\n" + textwrap.indent("\n".join(body), "    ")


def _body(subject: Subject, smallest: Trial, original: Trial) -> list[str]:
    call, literals = calls.call_of(subject), Literals()
    trial, example = smallest, _example(subject, smallest)
    if example is None:
        trial, example = original, _example(subject, original)
    if example is None:
        raise Unnamed
    keywords = {
        k: v for k, v in call.keywords.items() if k not in ("seed", "example", "exhaustive")
    }
    keywords["seed"] = trial.source.seed >> 32  # whatever --arena-seed says
    keywords |= {"example": example} if example else {}
    words = literals.arguments(call.arguments, keywords)
    end = ")"
    if call.method:
        end += f".{call.method}({', '.join(literals.arguments([], call.method_keywords))})"
    if (home := call.kernel_module) and home not in (
        "__main__",
        type(call.arguments[0]).__module__,
    ):
        literals.import_module(home)
    return [*literals.imports(), *_wrapped(f"arena.{call.function}(", words, end)]


def _example(subject: Subject, trial: Trial) -> dict[str, Any] | None:
    """The fewest choices that give this trial. None if that takes too many numbers."""
    probe = trial.probe
    if probe.declared:
        return {}

    def gives_it(simpler: Probe) -> bool:
        try:
            made = replace(subject, seed=trial.source.seed).trial(simpler)
        except (LeftOut, UsageError):
            return False
        return all(identical(made.tensors[name], tensor) for name, tensor in trial.tensors.items())

    for key in list(probe.given):
        fewer = {name: values for name, values in probe.given.items() if name != key}
        probe = simpler if gives_it(simpler := replace(probe, given=fewer)) else probe
    probe = simpler if gives_it(simpler := replace(probe, salt=0)) else probe
    given = probe.given
    if sum(values.size for values in given.values()) > MOST_ELEMENTS:
        return None
    choices = {
        "sizes": {n: int(size) for n, size in probe.sizes.items() if n in trial.source.sizes},
        "values": {k: v for k, v in probe.values.items() if k not in given or v == ANY_VALUE},
        "layouts": dict(probe.layouts),
        "broadcast": dict(probe.broadcast),
        "given": {key: values.tolist() for key, values in given.items()},
        "positive": probe.positive,
        "salt": int(probe.salt),
        "calls": probe.calls if probe.calls > 8 else None,
    }
    return {name: choice for name, choice in choices.items() if choice}


def _wrapped(start: str, words: list[str], end: str) -> list[str]:
    if len(whole := start + ", ".join(words) + end) <= _WIDTH - 4:
        return [whole]
    lines = [""]
    for word in words:
        if lines[-1] and len(lines[-1]) + len(word) > _WIDTH - 10:
            lines.append("")
        lines[-1] += f"{word}, "
    return [start, *(f"    {line.rstrip()}" for line in lines), end]

"""Versions that skip an activation which is written into the baseline."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .. import dtypes
from ..domain import LeftOut
from ..engine.baseline import Baseline
from ..engine.expectation import Expectation
from ..engine.trial import run_step
from ..errors import UsageError
from .suite import Suite, Tensors, evaluate, inputs_of, same
from .versions import Version

KIND = "activation skipped"
REMEDY = (
    "The activation is never given a negative value that matters. Add a point with data of both "
    "signs, such as self.uniform(dims, -1, 1)."
)

# A step of the baseline: "below" or "above" and the level where it acts, or a function's name.
Site = tuple[str, float | None]

_CLAMPS = {"maximum": "below", "fmax": "below", "minimum": "above", "fmin": "above"}
_IS_GREATER = {"greater": True, "greater_equal": True, "less": False, "less_equal": False}
_FUNCTIONS = ("tanh", "expit", "absolute", "fabs")
_CONSTANT = (np.zeros_like, np.ones_like, np.full_like)


def of_activations(suite: Suite) -> Iterator[Version]:
    sites: dict[Site, None] = {}
    for sample in suite.samples:
        seen: dict[Site, None] = {}
        with suppress(LeftOut, UsageError):
            outputs = _watched_run(partial(_record, seen), sample)
            if outputs and same(outputs, sample.references):
                sites |= seen
    for site in sites:
        name, level = site
        what, remedy = name, f"Add a point with data of both signs, large enough for {name} to act."
        if level is not None:
            what = f"values {name} {level:g} treated like the rest"
            remedy = f"Add a point with data that takes the activation's input {name} {level:g}."
        yield Version(
            KIND,
            f"the activation skipped ({what})",
            REMEDY if site == ("below", 0) else remedy,
            partial(_watched_run, site.__eq__),
        )
    if ("below", 0) not in sites and not any(map(_can_be_negative, suite.samples[:3])):
        yield Version(KIND, "the activation skipped (no clamp at 0)", REMEDY, _unclamped)


def _record(seen: dict[Site, None], site: Site) -> bool:
    seen[site] = None
    return False


def _watched_run(skips: Callable[[Site], bool], expected: Expectation) -> Tensors | None:
    trial, baseline = expected.trial, Baseline(expected.subject, expected.trial)
    if baseline.library != "numpy":
        return None
    _Watched.skips = skips
    tensors = [_watch(dtypes.widen(tensor)) for tensor in expected.baseline.arguments.values()]
    outputs = run_step(trial.case, "the baseline", trial.source, lambda: baseline(*tensors))
    return dict(zip(expected.references, map(np.asarray, outputs), strict=False))


class _Watched(np.ndarray):
    """An array that depends on the inputs. It asks before it goes through an activation."""

    skips: ClassVar[Callable[[Site], bool]]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        plain = {name: _plain(option) for name, option in options.items()}
        if method == "__call__" and (result := _skipped(ufunc.__name__, operands)) is not None:
            return _watch(np.positive(result, **plain) if result.dtype != bool else result)
        return _watch(getattr(ufunc, method)(*_plain(operands), **plain))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.clip and "a" not in options:
            ends = {name.removeprefix("a_"): value for name, value in options.items()}
            return _Watched.clip(*args, **ends)
        result = function(*_plain(args), **{name: _plain(v) for name, v in options.items()})
        return result if function in _CONSTANT else _watch(result)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:  # type: ignore[override]
        raised = self if min is None else np.maximum(self, min, out=out)
        return raised if max is None else np.minimum(raised, max, out=out)


def _skipped(name: str, operands: tuple[Any, ...]) -> np.ndarray | None:
    """What the step gives if it is an activation and is to be skipped."""
    watched = [operand for operand in operands if isinstance(operand, _Watched)]
    if len(watched) != 1 or watched[0].dtype.kind not in "fi":
        return None
    x = np.array(watched[0])
    if name in _FUNCTIONS:
        return x if _Watched.skips((name, None)) else None
    if name not in _CLAMPS and name not in _IS_GREATER:
        return None
    comes_first = operands[0] is watched[0]
    levels = np.unique(operands[comes_first])
    if levels.size != 1:
        return None
    level = float(levels[0])
    if name in _CLAMPS:
        return x if _Watched.skips((_CLAMPS[name], level)) else None
    # A comparison that always comes out as it does for small positive values.
    side = "below" if level <= 0 else "above"
    answer = (side == "below") == (_IS_GREATER[name] == comes_first)
    return np.full(x.shape, answer) if _Watched.skips((side, level)) else None


def _plain(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    return np.asarray(value) if isinstance(value, _Watched) else value


def _watch(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_watch, value))
    return (
        np.asarray(value).view(_Watched) if isinstance(value, np.ndarray | np.floating) else value
    )


def _can_be_negative(sample: Expectation) -> bool:
    """Then its zeros are not those of a relu, but steps, as in `floor`."""
    negated = {slot: -t for slot, t in inputs_of(sample).items() if dtypes.is_float(t.dtype)}
    with suppress(LeftOut, UsageError):
        return any((output < 0).any() for output in evaluate(sample, negated).values())
    return False


def _unclamped(expected: Expectation) -> Tensors | None:
    """For a relu that cannot be watched: one in a loop, in torch or in compiled code.

    It shows as zeros that stay zero when the inputs move a little. A kernel without it would give
    something negative there.
    """
    floats = {
        s: dtypes.widen(t) for s, t in inputs_of(expected).items() if dtypes.is_float(t.dtype)
    }
    outputs = {n: output for n, output in expected.references.items() if output.dtype.kind == "f"}
    if any((output < 0).any() for output in outputs.values()):
        raise LeftOut("there is no relu to skip")
    if not any((output == 0).any() for output in outputs.values()) or not floats:
        return None
    rng = np.random.default_rng(0)
    steps = {s: (abs(t) + 1e-3) * rng.uniform(1e-4, 1e-3, t.shape) for s, t in floats.items()}
    up, down = (evaluate(expected, {s: floats[s] + k * steps[s] for s in floats}) for k in (1, -1))
    return expected.references | {
        name: np.where((output == 0) & (up[name] == 0) & (down[name] == 0), -1.0, output)
        for name, output in outputs.items()
        if up[name].shape == output.shape == down[name].shape
    }

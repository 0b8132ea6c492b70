"""`check`: a verdict on a function, with no class to write."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import arrays
from . import dtypes as dtype_table
from .call_case import CallCase, JudgedCallCase
from .engine.subject import Options
from .engine.verdict import decide
from .errors import UsageError, unknown
from .inputs import Input
from .kernels import Declaration, Kernel
from .places import Place
from .report.merge import merge_dtypes
from .report.model import Report
from .tester import Arena

_OF_THE_CALL = ("inputs", "place", "attrs", "judge")
_OF_THE_CASE = ("sizes", "out_dtype", "baseline_arrays")
_OF_THE_RUN = tuple(name for name in Options.__annotations__ if name not in ("alias", "dtype"))
_OF_THE_KERNEL = tuple(Declaration.__annotations__)


def check(
    kernel: Callable[..., Any],
    baseline: Callable[..., Any],
    *,
    inputs: Mapping[str, Any],
    dtypes: Sequence[Any] | None = None,
    place: str | Place | None = None,
    attrs: Mapping[str, Any] | None = None,
    judge: Callable[..., Any] | None = None,
    **options: Any,
) -> Report:
    """Check `kernel` against `baseline`, which both take `inputs` in order and `attrs` by keyword.

    Further keywords: `sizes`, `out_dtype` and `baseline_arrays`, as a case states them; `seed`,
    `effort`, `abs_error` and the others of `Arena`; and all that `@arena.kernel` may declare.
    Raises `PrecisionError` for a wrong kernel.
    """
    __tracebackhide__ = True
    options |= {"dtypes": dtypes, "place": place, "attrs": attrs, "judge": judge}
    testers, checked = prepare(kernel, baseline, inputs, **options)
    reports = []
    for tester in testers:  # the frame of a comprehension would show in tracebacks
        reports.append(decide(tester.subject(checked)))
    return merge_dtypes(reports)


def prepare(
    kernel: Callable[..., Any], baseline: Callable[..., Any], inputs: Any, **options: Any
) -> tuple[list[Arena], Kernel]:
    """Validate the arguments of a check, and make its kernel and an Arena for each dtype."""
    known = (*_OF_THE_CALL, *_OF_THE_CASE, *_OF_THE_RUN, *_OF_THE_KERNEL)
    for name in options:
        if name not in known:
            raise unknown("keyword", name, known)
    if not isinstance(inputs, Mapping) or not inputs:
        raise UsageError(f'inputs={inputs!r:.60} must name each input, as in {{"x": "m n"}}')
    if all(map(_could_be_a_shape, inputs.values())):
        # Taken as data, these would make one tiny trial, which next to any kernel passes.
        raise UsageError(
            f"inputs={inputs!r:.60} may be shapes or data: write a shape as a tuple or a string, "
            "and data as an array"
        )
    if not callable(baseline):
        raise UsageError(f"a baseline is a function, not {baseline!r:.60}")

    def of(names: tuple[str, ...]) -> dict[str, Any]:
        return {name: options[name] for name in names if options.get(name) is not None}

    name = getattr(kernel, "__name__", None) or type(kernel).__name__
    place, judge = options.get("place"), options.get("judge")
    case = (JudgedCallCase if judge else CallCase)(
        name=name,
        function=baseline,
        specs={key: _spec(key, spec) for key, spec in inputs.items()},
        attrs=options.get("attrs") or {},
        judgement=judge,
        **of(_OF_THE_CASE),
    )
    kinds = [kind for kind in map(arrays.kind_of, inputs.values()) if kind != "numpy"]
    inferred: dict[str, Any] = {"arrays": kinds[0] if kinds else None}
    declared = Declaration(**inferred | of(_OF_THE_KERNEL))
    if place is None:
        on_gpu = any(getattr(spec, "is_cuda", False) for spec in inputs.values())
        place = "cuda" if on_gpu or declared.arrays == "cupy" else "cpu"
    names = _trial_dtypes(case, declared.dtypes)
    testers = [Arena(case, place, dtype=dtype, **of(_OF_THE_RUN)) for dtype in names]
    return testers, Kernel(kernel, name, testers[0].place.kernel_place, "def", declared)


def _could_be_a_shape(spec: Any) -> bool:
    return isinstance(spec, list) and all(type(n) is int and n > 0 for n in spec)


def _spec(name: str, spec: Any) -> Any:
    if isinstance(spec, dict):
        return Input(**spec)
    if isinstance(spec, tuple) and all(isinstance(length, int | str) for length in spec):
        return Input(spec)
    if spec is None:
        raise UsageError(f"input {name!r} is None; give a shape, an arena.Input or an array")
    return spec


def _trial_dtypes(case: CallCase, stated: tuple[str, ...] | None) -> tuple[str, ...]:
    given = [dtype_table.name_of(array.dtype) for array in case.given_arrays().values()]
    floats = [name for name in given if name in dtype_table.FLOATS]
    all_given = len(given) == len(case._specs_by_tensor())
    if stated is None and all_given:
        return (next((name for name in floats if "float8" not in name), (floats or given)[0]),)
    if stated is None:
        stated = (next((name for name in floats if name != "float64"), "float32"),)
    # Arrays keep their dtypes, unless nothing else could take the stated ones.
    kinds = set(floats)
    case.follow_dtype = kinds == {"float64"} or (
        all_given and len(kinds) == 1 and "float8" not in floats[0]
    )
    return stated

"""A case: one declarative tester for an operator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from inspect import isfunction
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError

from . import sweeps
from .errors import UsageError, unknown
from .inputs import ANY_SIZE, Size
from .op_desc import OpDesc
from .probes.source import active_source
from .scope import Scope
from .settings import SETTINGS, Settings
from .validation import Model

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_PADDLE_LITE = {
    "PrepareData": "prepare_data",
    "PrepareOpDesc": "prepare_op_desc",
    "RunBaseline": "run_baseline",
    "TestPrecision": "Arena(case, place).test_precision",
}
_STEPS = ("prepare_data", "prepare_op_desc", "run_baseline")


def _check_overrides(name: str, bases: Any, body: dict[str, Any]) -> None:
    """A misspelt override would leave the inherited method to run in its place."""
    inherited = [
        step
        for step in (*_STEPS, "baseline")
        if step not in body
        and any(
            getattr(getattr(base, step, None), "__module__", __name__) != __name__ for base in bases
        )
    ]
    for method, value in body.items():
        if not isfunction(value) or any(hasattr(base, method) for base in bases):
            continue
        for step in get_close_matches(method, inherited, 1, 0.87):
            if step not in method:
                raise UsageError(f"{name}.{method} overrides nothing; did you mean {step!r}?")


class _CaseClass(ModelMetaclass):
    """Says what is wrong with a class body in Arena's terms, not pydantic's."""

    def __new__(cls, name: str, bases: Any, body: dict[str, Any], **options: Any) -> Any:
        for spelling, ours in _PADDLE_LITE.items():
            if spelling in body:
                raise UsageError(f"{name}.{spelling} is Paddle-Lite's spelling; here it is {ours}")
        _check_overrides(name, bases, body)
        try:
            return super().__new__(cls, name, bases, body, **options)
        except PydanticUserError as error:
            if error.code != "model-field-missing-annotation":
                raise
            attribute = error.message.split("`" if "`" in error.message else "'")[1].split()[0]
            known = sorted(
                {known for base in bases for known in getattr(base, "__class_vars__", ())}
            )
            guesses = "".join(
                f"did you mean {g!r}? " for g in get_close_matches(attribute, known, 1)
            )
            raise UsageError(
                f"{name}.{attribute} is not a setting; {guesses}"
                f"A field needs a type, as in `{attribute}: int = sweep(1, 2)`"
            ) from None


class TestCase(Model, metaclass=_CaseClass):
    """Prepares data, describes an operator and computes its baseline.

    A class states its settings as attributes, and a point as keywords beside its fields.
    """

    model_config = ConfigDict(frozen=False, protected_namespaces=())

    # pytest must not take this for a test class; the plugin collects cases by their base class.
    __test__: ClassVar[bool] = False
    pytestmark: ClassVar[Any]
    points: ClassVar[Sequence[Mapping[str, Any]]]
    # The settings have no values here, so that a case may also declare them as fields.
    dtypes: ClassVar[Any]
    abs_error: ClassVar[Any]
    rel_error: ClassVar[Any]
    out_dtype: ClassVar[Any]
    sizes: ClassVar[Any]
    baseline_arrays: ClassVar[Any]
    delta: ClassVar[Any]
    max_grad_delta: ClassVar[Any]
    grad_inputs: ClassVar[Any]

    point_settings: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)

    def __init__(self, /, **fields: Any) -> None:
        if not fields.keys().isdisjoint(plain := _plain_settings(type(self))):
            fields["point_settings"] = {name: fields.pop(name) for name in plain if name in fields}
        super().__init__(**fields)

    def prepare_data(self, scope: Scope) -> None:
        """Put the inputs into `scope`."""
        raise self._lacks("prepare_data")

    def prepare_op_desc(self) -> OpDesc:
        raise self._lacks("prepare_op_desc")

    def run_baseline(self, scope: Scope) -> None:
        """Compute the outputs from the inputs in `scope`, and put them there."""
        raise self._lacks("run_baseline")

    def judge(self, scope: Scope, actual: Mapping[str, np.ndarray]) -> Mapping[str, Any]:
        """Decide on outputs with several right answers: by name, True or a mask where right.

        `scope` holds the inputs and the baseline's outputs. Arena judges the outputs left out.
        """
        return {}

    @property
    def rng(self) -> np.random.Generator:
        return active_source().rng

    def uniform(
        self, shape: int | Sequence[int], low: float | None = None, high: float | None = None
    ) -> np.ndarray:
        """Seeded values, by default in -1..1. Probes vary them, within the ends if given."""
        return active_source().uniform(shape, low, high)

    def size(self, name: str, default: int | None = None, **limits: Any) -> int:
        """A size that Arena may vary, within the limits of `arena.Size`."""
        stated = Size(default=default, **limits) if limits or default is not None else ANY_SIZE
        return active_source().size(name, stated)

    @classmethod
    def all_points(cls) -> Iterator[Self]:
        cls.check_complete()
        listed = getattr(cls, "points", [{}])
        if not listed or not all(isinstance(point, Mapping) for point in listed):
            raise UsageError(f"{cls.__name__}.points must be a list of one or more dicts")
        swept = sweeps.swept_values(cls.model_fields)
        return (cls(**point) for point in sweeps.expand(cls.__name__, swept, listed))

    @classmethod
    def check_complete(cls) -> None:
        for step in _STEPS:
            if getattr(cls, step) is getattr(TestCase, step):
                raise cls._lacks(step)

    @classmethod
    def valid_names(cls) -> list[str]:
        return [*_parameter_names(cls), *SETTINGS]

    @classmethod
    def is_bundled(cls) -> bool:
        return cls.__module__.startswith("arena.cases.")

    def case_name(self) -> str:
        return type(self).__name__

    def parameters(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in _parameter_names(type(self))}

    def point_id(self) -> str:
        return "-".join([f"{name}:{sweeps.label(v)}" for name, v in self.parameters().items()])

    def settings(self) -> Settings:
        cls = type(self)
        if self.point_settings is None and (shared := _class_settings(cls)):
            return shared
        stated = {name: getattr(self, name) for name in SETTINGS if hasattr(self, name)}
        return Settings(**stated | (self.point_settings or {}))

    @classmethod
    def _lacks(cls, method: str) -> UsageError:
        own = [name for name in dir(cls) if not hasattr(TestCase, name) and name != method]
        guesses = get_close_matches(method, own, 1)
        hint = f"; is {guesses[0]!r} a misspelling of it?" if guesses else ""
        return UsageError(f"case {cls.__name__} has no method {method}{hint}")


@cache
def _parameter_names(cls: type[TestCase]) -> tuple[str, ...]:
    names = [name for name in cls.model_fields if name not in (*SETTINGS, "point_settings")]
    for name in names:
        # Such a field would be a parameter, and the tolerance that it was meant to be ignored.
        if get_close_matches(name, ("abs_error", "rel_error", "max_grad_delta"), 1, 0.88):
            raise unknown(f"{cls.__name__} setting", name, SETTINGS)
    return tuple(names)


@cache
def _plain_settings(cls: type[TestCase]) -> tuple[str, ...]:
    return tuple(name for name in SETTINGS if name not in cls.model_fields)


@cache
def _class_settings(cls: type[TestCase]) -> Settings | None:
    """The settings that all points share, or None where they depend on the point."""
    stated = {name: getattr(cls, name) for name in SETTINGS if hasattr(cls, name)}
    if _plain_settings(cls) != SETTINGS or any(isinstance(v, property) for v in stated.values()):
        return None
    return Settings(**stated)

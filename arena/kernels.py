"""A kernel, with what it declares about itself."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field

from .arrays import kind_name
from .dtypes import FORMATS
from .errors import UsageError, unknown
from .history import History
from .precision import Precision
from .requirements import NO_LIMITS, Requires, as_requires
from .validation import DtypeNames, Model

Function = TypeVar("Function", bound=Callable[..., Any])


class Declaration(Model):
    model_config = ConfigDict(title="kernel")

    arrays: Annotated[str, BeforeValidator(kind_name)] | None = None  # None: the place's own kind
    dtypes: DtypeNames | None = None
    # pydantic would copy a plain default, and the engine knows this one by its identity.
    requires: Annotated[Requires, BeforeValidator(as_requires)] = Field(
        default_factory=lambda: NO_LIMITS
    )
    compute: Any = None  # a precision, or "storage" for the trial's dtype
    accumulate: Any = None
    fast_math: bool = False
    normwise: bool = False
    few_shapes: bool = False  # it compiles for each shape

    def model_post_init(self, context: Any) -> None:
        self.precision("float32")

    def precision(self, dtype: str) -> Precision:
        stored = dtype if dtype in FORMATS else None
        compute, accumulate = (
            stored if isinstance(choice, str) and choice == "storage" else choice
            for choice in (self.compute, self.accumulate)
        )
        return Precision(
            compute=compute, accumulate=accumulate, fast_math=self.fast_math, normwise=self.normwise
        )


@dataclass(eq=False)
class Kernel:
    function: Callable[..., Any]
    op: str
    place: str
    alias: str
    declared: Declaration
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise UsageError(f"a kernel is a function, not {self.function!r:.60}")
        if getattr(self.function, "contiguous_only", False):  # as `arena.native` may say
            requires = self.declared.requires.model_copy(update={"contiguous": True})
            self.declared = self.declared.model_copy(update={"requires": requires})
        self._accepted_calls: set[tuple[Any, ...]] = set()

    @cached_property
    def module(self) -> str:
        return getattr(self.function, "__module__", None) or ""

    @cached_property
    def bundled(self) -> bool:
        return self.module.startswith("arena.ops.")

    @cached_property
    def signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self.function)
        except (TypeError, ValueError):  # built-in functions may have none
            return None

    @cached_property
    def fills_out(self) -> bool:
        out = self.signature.parameters.get("out") if self.signature else None
        if out is None or out.kind is not out.KEYWORD_ONLY:
            return False
        # `jnp.add` and its kin have an `out=None` only to look like NumPy.
        return self.declared.arrays != "jax" or out.default is out.empty

    def offers(self, dtype: str) -> bool:
        return self.declared.dtypes is None or dtype in self.declared.dtypes

    def check_call(self, input_count: int, attrs: Collection[str]) -> None:
        """A call that does not fit the signature is a mistake in the case, not a wrong kernel."""
        call = (input_count, *attrs)
        if self.signature is None or call in self._accepted_calls:
            return
        parameters = list(self.signature.parameters.values())
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            names = [
                parameter.name
                for position, parameter in enumerate(parameters)
                if (position >= input_count or parameter.kind is parameter.KEYWORD_ONLY)
                and parameter.name != "out"
            ]
            for name in attrs:
                if name not in names:
                    raise unknown(f"{self.op} attribute", name, names)
        try:
            keywords = dict.fromkeys([*attrs, "out"] if self.fills_out else attrs)
            self.signature.bind(*range(input_count), **keywords)
        except TypeError as error:
            hint = "; to be given buffers, write `*, out`" if str(error).endswith("'out'") else ""
            raise UsageError(
                f"kernel {self.op}({', '.join(self.signature.parameters)}) cannot take "
                f"{input_count} input(s) and attributes {list(attrs)}: {error}{hint}"
            ) from None
        self._accepted_calls.add(call)


def kernel(
    op: str, *, place: str = "cpu", alias: str = "def", **declared: Any
) -> Callable[[Function], Function]:
    """Register a function as the kernel of `op` on `place`.

    It may declare `arrays`, `dtypes`, `requires`, `few_shapes`, and its precision: `compute`,
    `accumulate`, `fast_math`, `normwise`.
    """
    from . import places, registry

    if not isinstance(op, str):
        raise UsageError('@arena.kernel needs the name of an operator: @arena.kernel("relu")')
    if not isinstance(alias, str):
        raise UsageError(f"alias={alias!r:.60} must be a string")
    kernel_place = places.find(str(place)).kernel_place
    declaration = Declaration(**declared)

    def register(function: Function) -> Function:
        registry.add(Kernel(function, op, kernel_place, alias, declaration))
        return function

    return register

"""What a case, or one of its points, states about how it is run and judged."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from .arrays import kind_name
from .inputs import Sizes
from .validation import DtypeName, DtypeNames, ErrorLimit, Model, as_tuple

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(Model):
    model_config = ConfigDict(title="case")

    dtypes: DtypeNames | None = None
    # A number, or one for each dtype; the other dtypes get derived budgets.
    abs_error: ErrorLimit | dict[DtypeName, ErrorLimit] | None = None
    rel_error: ErrorLimit | dict[DtypeName, ErrorLimit] | None = None
    # One for all outputs, or by output name, or by position.
    out_dtype: dict[str, DtypeName] | tuple[DtypeName | None, ...] | DtypeName | None = Field(
        default=None, union_mode="left_to_right"
    )
    sizes: Sizes = {}
    baseline_arrays: Annotated[str, BeforeValidator(kind_name)] = "numpy"
    delta: Positive | None = None
    max_grad_delta: Positive | None = None
    # The input slots whose gradients the `_grad` kernel returns; by default, all float ones.
    grad_inputs: Annotated[tuple[str, ...], BeforeValidator(as_tuple)] | None = None


SETTINGS = tuple(Settings.__annotations__)


def for_dtype(limit: Any, dtype: str) -> float | None:
    return limit.get(dtype) if isinstance(limit, dict) else limit

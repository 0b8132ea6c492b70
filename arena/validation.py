"""pydantic models whose mistakes are `UsageError`s."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from . import dtypes
from .errors import UsageError, unknown


def as_tuple(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


DtypeName = Annotated[str, BeforeValidator(dtypes.spelling)]
DtypeNames = Annotated[tuple[DtypeName, ...], BeforeValidator(as_tuple), Field(min_length=1)]
ErrorLimit = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True
    )

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise explain(error, type(self)) from None

    @classmethod
    def valid_names(cls) -> list[str]:
        return list(cls.model_fields)


def explain(error: ValidationError, model: type[Model]) -> UsageError:
    problems = error.errors()
    owner = model.model_config.get("title") or model.__name__
    # A misspelt name also leaves a field missing; the typo is the cause.
    for problem in problems:
        if problem["type"] == "extra_forbidden":
            return unknown(f"{owner} field", problem["loc"][-1], model.valid_names())
    first = problems[0]
    reason = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return UsageError(f"{owner}: {reason}")
    if first["type"] == "missing":
        return UsageError(f"{owner} needs a value for {first['loc'][0]!r}")
    return UsageError(f"{owner}: {first['loc'][0]}={first['input']!r:.80} is not valid: {reason}")

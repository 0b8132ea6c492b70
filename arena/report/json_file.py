"""The JSON report. `report.schema.json`, beside this file, describes it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..errors import UsageError
from ..files import write_atomically
from .model import Report
from .run import Environment, Run, point_of
from .serial import NON_FINITE, adapter, to_data
from .terminal_lines import clip

FORMAT, VERSION = "arena-report", 1

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


@dataclass(kw_only=True)
class ArenaReport:
    """The verdicts of one run of Arena. A field that is left out is null or empty."""

    format: Literal["arena-report"]
    version: Literal[1]
    environment: Environment
    other_environments: list[Environment] = field(default_factory=list)
    reports: list[Report]


def write(run: Run, path: str | os.PathLike[str]) -> None:
    """One report a line, in the order of their points, so that two files diff well."""
    head: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    head["environment"] = to_data(run.environment)
    if run.other_environments:
        head["other_environments"] = [to_data(other) for other in run.other_environments]
    rows = sorted((point_of(report), _encode(to_data(report))) for report in run.reports)
    body = ",\n".join(text for _, text in rows)
    write_atomically(path, f'{_encode(head)[:-1]},"reports":[\n{body}\n]}}\n'.encode())


def read(path: str | os.PathLike[str]) -> Run:
    name = repr(os.fspath(path))
    try:
        data = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is cut short, or is not JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise UsageError(f"{name} is JSON, but not a report written by --arena-json")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise UsageError(
            f"{name} is a version {version} report and this Arena reads version {VERSION}; "
            "upgrade precision-arena"
        )
    try:
        document = adapter(ArenaReport).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = clip(".".join(map(str, first["loc"])), 80)
        raise UsageError(f"{name} is a damaged report: {where}: {first['msg']}") from None
    for position, report in enumerate(data["reports"]):
        if "status" not in report:  # the model's default would make it a pass
            raise UsageError(f"{name} is a damaged report: reports.{position}.status is missing")
    return Run(document.reports, document.environment, document.other_environments)


class _Schema(GenerateJsonSchema):
    def float_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, {"enum": list(NON_FINITE.values())}]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema() -> dict[str, Any]:
    generated = adapter(ArenaReport).json_schema(schema_generator=_Schema)
    generated["$defs"]["Report"]["required"].append("status")
    return {"$schema": _Schema.schema_dialect, **generated}

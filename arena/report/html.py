"""The HTML report: one page that needs no other file."""

import base64
import json
import os
import zlib
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import Any

from ..files import write_atomically
from .html_data import Tables
from .run import Run

# Bytes that each table may take in the page. With the page itself, they stay under 5 MB.
_PLAIN = {"environments": 50_000, "cells": 900_000, "groups": 350_000}
_PACKED = {"points": 1_800_000, "details": 1_400_000}
_UNPACKED = 10_000_000  # characters of one packed table: more would make the page slow to open

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def write(run: Run, path: str | os.PathLike[str]) -> None:
    tables = Tables(run)
    data: dict[str, Any] = {"totals": tables.totals}
    data |= {name: _first(getattr(tables, name)(), room) for name, room in _PLAIN.items()}
    data |= {name: _packed(getattr(tables, name)(), room) for name, room in _PACKED.items()}
    parts = files(__package__) / "page"

    def text(*names: str) -> str:
        return "\n".join((parts / name).read_text(encoding="utf-8") for name in names)

    page = Template(text("page.html")).substitute(
        style=text("page.css"),
        script=text("elements.js", "charts.js", "details.js", "page.js"),
        data=_inert(data),
    )
    write_atomically(path, page.encode())


def _inert(value: Any) -> str:
    """JSON that cannot end its script element, or start another."""
    return _encode(value).replace("<", "\\u003c")


def _first(rows: Iterable[Any], room: int) -> list[Any]:
    kept = []
    for row in rows:
        room -= len(_inert(row)) + 1
        if room < 0:
            break
        kept.append(row)
    return kept


def _packed(rows: Iterable[Any], room: int) -> str:
    """As many leading rows as fit, as lines of JSON that are deflated and then in base64."""
    packer = zlib.compressobj()
    packed = bytearray()
    unpacked, longest = 0, room * 3 // 4 - 2**16  # the packer holds some bytes back
    for row in rows:
        text = ("\n" if unpacked else "") + _encode(row)
        if len(packed) + len(text) > longest or unpacked > _UNPACKED:
            break
        packed += packer.compress(text.encode())
        unpacked += len(text)
    return base64.b64encode(packed + packer.flush()).decode()

"""`.safetensors`: the length of a JSON header, the header, then the data."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..dtypes import DTYPES, INTEGERS
from .mapping import Tensors, Unreadable, check_size, checked_shape, mapped

_LONGEST_HEADER = 100_000_000  # the format's own limit
_DTYPES = {
    "F64": "float64",
    "F32": "float32",
    "F16": "float16",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "C64": "complex64",
    "BOOL": "bool",
} | {f"{name[0].upper()}{8 * DTYPES[name].itemsize}": name for name in INTEGERS}


def read_safetensors(path: Path, stated: np.dtype | None) -> Tensors:
    size = path.stat().st_size
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > _LONGEST_HEADER:
            raise Unreadable("it is not in the safetensors format")
        if 8 + length > size:
            raise Unreadable("it is truncated: its header is incomplete")
        try:
            header = json.loads(file.read(length))
            header.pop("__metadata__", None)
            end = (
                8 + length + max((entry["data_offsets"][1] for entry in header.values()), default=0)
            )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise Unreadable("its header is damaged") from None
    if end > size:
        raise Unreadable(f"it is truncated: its header needs {end:,} bytes, but there are {size:,}")
    return {name: partial(_map, path, 8 + length, entry) for name, entry in header.items()}


def _map(path: Path, start: int, entry: dict[str, Any]) -> np.ndarray:
    if (code := str(entry.get("dtype"))) not in _DTYPES:
        raise Unreadable(f"its dtype {code:.40} is not one of {', '.join(_DTYPES)}")
    dtype = DTYPES[name] if (name := _DTYPES[code]) in DTYPES else np.dtype(name)
    shape = checked_shape(entry.get("shape"))
    first, last = entry["data_offsets"]
    if first < 0:
        raise Unreadable("its header is damaged")
    check_size(dtype, shape, last - first)
    return mapped(path, start + first, dtype, shape)

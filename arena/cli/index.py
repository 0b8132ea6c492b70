"""The operators with their places and dtypes, remembered until a file of theirs changes."""

import json
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import discovery, places
from ..dtype_names import FLOATS, NAMES

Entry = dict[str, Any]


def entries() -> list[Entry]:
    """Another package's cases and kernels must be imported, which may take seconds."""
    files = [m.path for group in ("arena.cases", "arena.kernels") for m in discovery.modules(group)]
    stats = [(str(path), path.stat()) for path in (*files, Path(__file__))]
    stamp = [places.names(), [[name, stat.st_mtime_ns, stat.st_size] for name, stat in stats]]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(home, "precision-arena", f"operators-{zlib.crc32(os.fsencode(sys.prefix)):x}.json")
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(path.read_bytes())
        if saved["stamp"] == stamp:
            return saved["entries"]
    from ..files import write_atomically

    found = _survey()
    with suppress(OSError):
        write_atomically(path, json.dumps({"stamp": stamp, "entries": found}).encode())
    return found


def _read_or_import(module: discovery.Module) -> dict[str, set[str]]:
    """The dtypes that a file's cases state, by operator."""
    from .case_text import NeedsImport, stated_dtypes

    # Only a bundled file is known to test just the operator that it is named after.
    if module.name.startswith("arena.cases."):
        with suppress(NeedsImport, OSError):
            if (names := stated_dtypes(module.path)) <= set(NAMES):
                return {module.path.stem: names}
    return _import(module)


def _import(module: discovery.Module) -> dict[str, set[str]]:
    from importlib import import_module

    from .. import catalogue

    stated: dict[str, set[str]] = {}
    for case in catalogue.cases_in(import_module(module.name)):
        for point in case.all_points():
            stated.setdefault(catalogue.op_of(point), set()).update(point.settings().dtypes or ())
    return stated


def _survey() -> list[Entry]:
    from .. import registry

    stated: dict[str, set[str]] = {}
    for module in discovery.case_modules():
        for op, names in _read_or_import(module).items():
            stated.setdefault(op, set()).update(names)
    # What this process has registered by itself is not installed, and must not be remembered.
    installed = {module.name for module in discovery.modules("arena.kernels")}
    offers = registry.offers() - {
        (kernel.op, kernel.place)
        for kernel in registry.imported_kernels()
        if kernel.module not in installed and kernel.op.removesuffix("_grad") not in stated
    }
    found = []
    for op in sorted(stated.keys() | {op for op, _ in offers}):
        forward = stated.get(op.removesuffix("_grad"), set())
        names = stated.get(op) or forward & set(FLOATS)
        if not names:
            kernels = registry.kernels_of(op, places.find("cpu"))
            names = {name for kernel in kernels for name in kernel.declared.dtypes or ["float32"]}
        where = [name for name in places.names() if (op, places.find(name).kernel_place) in offers]
        ordered = [name for name in NAMES if name in (names or ["float32"])]
        found.append({"op": op, "places": where, "dtypes": ordered})
    return found

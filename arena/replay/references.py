"""Functions and classes by the name under which another process can import them."""

import os
import sys
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple


class Unnamed(Exception):
    """A value that no other process could make from a name or a literal."""


class Reference(NamedTuple):
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    def resolve(self) -> Any:
        return attrgetter(self.name)(import_module(self.module))


def find(value: Any) -> Reference | None:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    home = getattr(value, "__module__", None)
    if not isinstance(name, str):
        return None
    # Compiled functions often name no module, or a private one.
    for module, path in ((home, name), *((lib, name.split(".")[-1]) for lib in ("numpy", "torch"))):
        try:
            if module in sys.modules and attrgetter(path)(sys.modules[module]) is value:
                return Reference(module, path)
        except AttributeError:
            continue
    return None


def import_folder(module: str) -> str | None:
    """The entry of `sys.path` that leads to this imported module."""
    path = getattr(sys.modules.get(module), "__file__", None)
    if not path:
        return None
    path = os.path.abspath(path)
    for _ in range(module.count(".") + 1 + os.path.basename(path).startswith("__init__.")):
        path = os.path.dirname(path)
    return path

"""Values as Python source, with the imports that they need."""

import ast
import enum
import keyword
import linecache
import math
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from .. import arrays, dtypes
from ..probes import layouts
from ..validation import Model
from . import references
from .references import Unnamed
from .values import is_tensor, stated_fields

MOST_ELEMENTS = 32


class Literals:
    """Raises `Unnamed` for a value that has no short spelling."""

    def __init__(self) -> None:
        self._bound: dict[str, str] = {"arena": "import arena"}  # the statement, by name

    def imports(self) -> list[str]:
        return sorted(filter(None, set(self._bound.values())), key=lambda s: (s[0] == "f", s))

    def import_module(self, module: str) -> None:
        self._bind(module, f"import {_dotted(module)}")

    def arguments(self, values: list[Any], keywords: dict[str, Any]) -> list[str]:
        return [*map(self.of, values), *(f"{name}={self.of(v)}" for name, v in keywords.items())]

    def of(self, value: Any) -> str:
        kind = type(value)
        if kind in (str, int, bool, range, type(None)):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind is list:
            return f"[{', '.join(map(self.of, value))}]"
        if kind is tuple:
            return f"({', '.join(map(self.of, value))}{',' * (len(value) == 1)})"
        if kind is dict:
            return "{" + ", ".join(f"{self.of(k)}: {self.of(v)}" for k, v in value.items()) + "}"
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return f"{self._name(kind)}({self.of(value.item())})"
        if is_tensor(value):
            return self._array(arrays.to_numpy(value))
        if isinstance(value, enum.Enum):
            return f"{self._name(kind)}.{value.name}"
        if isinstance(value, Model):
            return f"{self._name(kind)}({', '.join(self.arguments([], stated_fields(value)))})"
        if getattr(value, "__name__", None) == "<lambda>":
            return self._lambda(value)
        return self._name(value)

    def _array(self, array: np.ndarray) -> str:
        if not 0 < array.size <= MOST_ELEMENTS or layouts.of_array(array) != layouts.DENSE:
            raise Unnamed
        self._bind("np", "import numpy as np")
        if array.dtype.type.__module__ != "numpy":
            self.import_module("ml_dtypes")
        return f"np.array({self.of(dtypes.widen(array).tolist())}, {dtypes.name_of(array.dtype)!r})"

    def _name(self, value: Any) -> str:
        if (reference := references.find(value)) is None:
            raise Unnamed
        module, name = reference
        if module.startswith("arena.") and not module.startswith(("arena.cases.", "arena.ops.")):
            return f"arena.{name}"
        if module == "numpy":
            self._bind("np", "import numpy as np")
            return f"np.{name}"
        # To import a script would run it, so its test is pasted into the script itself.
        top = name.partition(".")[0]
        self._bind(top, "" if module == "__main__" else f"from {_dotted(module)} import {top}")
        return name

    def _bind(self, name: str, statement: str) -> None:
        if self._bound.setdefault(name, statement) != statement:
            raise Unnamed  # two things go by this name

    def _lambda(self, function: Any) -> str:
        """Its own text, if it uses nothing but modules and functions that can be imported."""
        code = getattr(function, "__code__", None)
        if code is None or code.co_freevars or function.__defaults__ or function.__kwdefaults__:
            raise Unnamed
        node = _node_of(code)
        for name in {n.id for n in ast.walk(node) if isinstance(n, ast.Name)} - {*code.co_varnames}:
            if isinstance(value := function.__globals__.get(name), ModuleType):
                alias = "" if value.__name__ == name else f" as {name}"
                self._bind(name, f"import {_dotted(value.__name__)}{alias}")
            elif name in function.__globals__ and self._name(value) != name:
                raise Unnamed
        return ast.unparse(node)


def _node_of(code: CodeType) -> ast.Lambda:
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        raise Unnamed from None
    # One line may hold several; this one's instructions end where its body does.
    ends = {(line, column) for _, line, _, column in code.co_positions()}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Lambda) or node.lineno != code.co_firstlineno:
            continue
        if (node.body.end_lineno, node.body.end_col_offset) in ends:
            return node
    raise Unnamed


def _dotted(module: str) -> str:
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in module.split(".")):
        raise Unnamed
    return module

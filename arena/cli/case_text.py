"""The dtypes that a bundled file of cases states, from its text: importing is far slower."""

import ast
import re
from functools import cache
from pathlib import Path

# The dtypes of one point or of another object, or a class that is not at the top level.
_NOT_PLAIN = re.compile(rb"""dtypes["'=]|\.dtypes\b| class \w+\(""")

Scope = list[ast.stmt]


class NeedsImport(Exception):
    """The file says it in a way that only running it can follow."""


def stated_dtypes(path: Path) -> set[str]:
    """Those of all its cases together."""
    names: set[str] = set()
    for node in _module(path):
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            names.update(_of_class(node, path) or ())
    return names


@cache
def _module(path: Path) -> Scope:
    if _NOT_PLAIN.search(text := path.read_bytes()):
        raise NeedsImport
    return ast.parse(text, path).body


def _of_class(node: ast.AST, path: Path) -> list[str] | None:
    """None for a class that neither states nor inherits any."""
    if not isinstance(node, ast.ClassDef) or node.decorator_list:
        raise NeedsImport
    if own := _binding("dtypes", node.body, path):
        return _strings(*own)
    bases = [base for base in node.bases if not ast.unparse(base).startswith("arena.")]
    inherited = [names for base in bases if (names := _of_class(*_named(base, path)))]
    if any(names != inherited[0] for names in inherited):
        raise NeedsImport
    return inherited[0] if inherited else None


def _strings(node: ast.AST, path: Path) -> list[str]:
    match node:
        case ast.Constant(str(name)):
            return [name]
        case ast.Starred(value):
            return _strings(value, path)
        case ast.Tuple(items):
            return [name for item in items for name in _strings(item, path)]
    return _strings(*_named(node, path))


def _named(node: ast.AST, path: Path) -> tuple[ast.AST, Path]:
    if isinstance(node, ast.Name) and (found := _binding(node.id, _module(path), path)):
        return found
    raise NeedsImport


def _binding(name: str, scope: Scope, path: Path) -> tuple[ast.AST, Path] | None:
    """What `name` stands for at the end of `scope`, and the file that says so."""
    for node in reversed(scope):
        match node:
            case ast.Assign([ast.Name(bound)], value) | ast.AnnAssign(ast.Name(bound), _, value):
                if bound == name and value:
                    return value, path
            case ast.ClassDef(bound) | ast.FunctionDef(bound):
                if bound == name:
                    return node, path
            case ast.ImportFrom(str(module), aliases, 1):
                for alias in aliases:
                    if (alias.asname or alias.name) == name:
                        return _named(ast.Name(alias.name), path.with_name(f"{module}.py"))
            case ast.Assign() | ast.AugAssign() | ast.If() | ast.For() | ast.Try() | ast.With():
                if any(isinstance(n, ast.Name) and n.id == name for n in ast.walk(node)):
                    raise NeedsImport
    return None

"""Symbolic shapes, written as in jaxtyping: `n`, `16`, `k//8`, `#n`, `*batch`."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

from .errors import UsageError

_ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.Name, ast.Load, ast.Constant),
    *(ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod),
)


@dataclass(frozen=True, slots=True)
class Axis:
    text: str
    code: CodeType
    names: tuple[str, ...]
    divisors: tuple[tuple[str, int], ...]  # `k//8` holds only for a k that 8 divides
    broadcasts: bool
    variadic: bool

    def length(self, size: Callable[[str], int]) -> int:
        return eval(self.code, {"__builtins__": {}}, {name: size(name) for name in self.names})


@lru_cache(maxsize=4096)
def parse(shape: str) -> tuple[Axis, ...]:
    axes = tuple(_axis(word, shape) for word in shape.replace("...", "*dims").split())
    if sum(axis.variadic for axis in axes) > 1:
        raise UsageError(f"shape {shape!r} has more than one starred name")
    return axes


def _axis(word: str, shape: str) -> Axis:
    text = word.lstrip("#*")
    marks = word.removesuffix(text)
    mistake = UsageError(
        f"cannot read {word!r} in shape {shape!r}: write axes such as n, 16, k//8, #n or *batch, "
        "with spaces between them and none inside"
    )
    try:
        tree = ast.parse(text, mode="eval")
    except SyntaxError:
        raise mistake from None
    nodes = list(ast.walk(tree))
    if (
        not all(isinstance(node, _ARITHMETIC) for node in nodes)
        or any(isinstance(node, ast.Constant) and type(node.value) is not int for node in nodes)
        or ("*" in marks and not text.isidentifier())
    ):
        raise mistake
    names = tuple(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name)))
    quotients = re.findall(r"(?<![\w*])([A-Za-z_]\w*)//([1-9]\d*)", text)
    divisors = tuple((name, int(divisor)) for name, divisor in quotients)
    return Axis(text, compile(tree, "<shape>", "eval"), names, divisors, "#" in marks, "*" in marks)

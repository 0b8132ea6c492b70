"""Rewrite a `@triton.jit` function so that its operators and calls go through `language`."""

import ast
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

_LANGUAGE = "_simulated"


def _call(function: str, *arguments: ast.expr | str) -> ast.Call:
    callee = ast.Attribute(ast.Name(_LANGUAGE, ast.Load()), function, ast.Load())
    return ast.Call(callee, [ast.Constant(a) if isinstance(a, str) else a for a in arguments], [])


def _deferred(node: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), node)


def _name(operator: ast.AST) -> str:
    return type(operator).__name__


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        rewrite = getattr(self, f"rewrite_{_name(node)}", None)
        return ast.copy_location(rewrite(node), node) if rewrite else node

    def rewrite_BinOp(self, node: ast.BinOp) -> ast.AST:
        return _call("binary", _name(node.op), node.left, node.right)

    def rewrite_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return _call("unary", _name(node.op), node.operand)

    def rewrite_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return _call("logical", _name(node.op), *map(_deferred, node.values))

    def rewrite_Compare(self, node: ast.Compare) -> ast.AST:
        pairs = zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False)
        links = [_call("binary", _name(op), left, right) for op, left, right in pairs]
        return links[0] if len(links) == 1 else _call("logical", "And", *map(_deferred, links))

    def rewrite_Call(self, node: ast.Call) -> ast.AST:
        return ast.Call(_call("callee", node.func), node.args, node.keywords)

    def rewrite_Attribute(self, node: ast.Attribute) -> ast.AST:
        return _call("attribute", node.value, node.attr) if _name(node.ctx) == "Load" else node

    def rewrite_Subscript(self, node: ast.Subscript) -> ast.AST:
        if _name(node.ctx) != "Load":
            return node
        return ast.Subscript(_call("Indexed", node.value), node.slice, node.ctx)

    def rewrite_Assign(self, node: ast.Assign) -> ast.AST:
        unpacks = isinstance(node.targets[0], ast.Tuple)
        node.value = _call("variables" if unpacks else "variable", node.value)
        return node

    def rewrite_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            return ast.Pass()
        is_constant = "constexpr" in ast.unparse(node.annotation)
        return ast.Assign([node.target], _call("plain" if is_constant else "variable", node.value))

    def rewrite_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        value = _call("binary", _name(node.op), ast.copy_location(before, node), node.value)
        return ast.Assign([node.target], _call("variable", value))

    def rewrite_If(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        node.test = _call("truth", node.test)
        return node

    rewrite_IfExp = rewrite_While = rewrite_If

    def rewrite_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Pass()  # a GPU evaluates it only in debug builds


def rewritten(jitted: Any, language: ModuleType) -> Callable[..., Any]:
    return _rewritten(jitted.fn, jitted.src, len(jitted.raw_src), language)


@lru_cache(maxsize=4096)
def _rewritten(
    function: Any, source: str, decorated_lines: int, language: ModuleType
) -> Callable[..., Any]:
    code, definition = function.__code__, ast.parse(source).body[0]
    assert isinstance(definition, ast.FunctionDef)
    # Annotations and defaults were evaluated once, perhaps in a scope that is gone.
    arguments = definition.args
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    definition.returns, definition.name = None, f"{definition.name}_"
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    factory = ast.parse(f"def make({', '.join([_LANGUAGE, *code.co_freevars])}): return 0")
    make = factory.body[0]
    assert isinstance(make, ast.FunctionDef)
    make.body = [_Rewriter().visit(definition), ast.Return(ast.Name(definition.name, ast.Load()))]
    ast.fix_missing_locations(factory)
    # Tracebacks then show the user's own lines.
    ast.increment_lineno(
        factory, max(0, code.co_firstlineno + decorated_lines - len(source.splitlines()) - 1)
    )
    scope: dict[str, Any] = {}
    exec(compile(factory, code.co_filename, "exec"), function.__globals__, scope)
    result = scope["make"](language, *(cell.cell_contents for cell in function.__closure__ or ()))
    result.__defaults__, result.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    result.__code__ = result.__code__.replace(co_name=code.co_name)
    return result

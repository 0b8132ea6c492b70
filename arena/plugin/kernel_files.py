"""Kernels whose own file has no test for them: they must not go untested in silence."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import pytest
from _pytest.runner import collect_one_node

from .. import registry
from ..discovery import case_files, defines_a_case, defines_a_kernel
from ..errors import UsageError, unknown


def import_first(nodes: Iterable[Any]) -> None:
    """A case gets items only for the kernels that are registered when it is collected."""
    for node in nodes:
        if isinstance(node, pytest.Directory):
            import_first(collect_one_node(node).result)
        elif isinstance(node, pytest.Module) and _only_has_kernels(node):
            # An error comes up again when the file is collected.
            with suppress(Exception, pytest.skip.Exception):
                _ = node.obj


def _only_has_kernels(module: pytest.Module) -> bool:
    path, globs = module.path, module.config.getini("python_files")
    return not any(map(path.match, globs)) and defines_a_kernel(path) and not defines_a_case(path)


def untested(module: pytest.Module, found: list[Any], number_before: int) -> list[Any]:
    """The kernels of a file in which `found` was collected, that are still to be tested."""
    kernels = registry.kernels_in(module.obj.__name__)
    if not found:
        return list(dict.fromkeys([*kernels, *registry.own_kernels_since(number_before)]))
    aliases = [kernel for kernel in kernels if kernel.alias != "def"]
    return _beside_cases(aliases, found) if aliases else []


def _beside_cases(aliases: list[Any], found: list[Any]) -> list[Any]:
    """Those that no case of their file tests: of the catalogue's operators, or misspelt."""
    from .. import catalogue
    from .items import CaseCollector

    if not all(isinstance(node, CaseCollector) for node in found):
        return []
    try:
        ops = {catalogue.op_of(point) for node in found for point in node.case.all_points()}
    except UsageError:
        return []  # the case reports it
    known = case_files().keys()

    def is_meant(op: str) -> bool:
        is_alone = len(registry.own_kernels(op)) == 1
        name = op.removesuffix("_grad")
        if {op, name} & ops:
            return False
        return name in known or (is_alone and bool(get_close_matches(name, known | ops, 1, 0.8)))

    return [kernel for kernel in aliases if is_meant(kernel.op)]


def cases_for_kernels(module: pytest.Module, kernels: list[Any]) -> list[pytest.Collector]:
    """The catalogue's cases for these kernels."""
    from ..catalogue import cases_in
    from .items import CaseCollector

    files = case_files()
    wanted = {op for kernel in kernels for op in (kernel.op, kernel.op.removesuffix("_grad"))}
    collectors: dict[str, Any] = {}
    for op in sorted(wanted & files.keys()):
        for case in cases_in(import_module(files[op].name)):
            name = f"{op}.{case.__name__}" if case.__name__ in collectors else case.__name__
            collectors[name] = CaseCollector.of(module, name, case)
            collectors[name].kernels = kernels
    return list(collectors.values())


def settle(items: list[pytest.Item], kernels: list[Any], ops: set[str]) -> None:
    """Once all is collected. The files of `kernels` do not test them; own cases test `ops`."""
    from .items import JobItem

    known = case_files().keys() | ops
    has_other_tests = not all(isinstance(item, JobItem) for item in items)
    for kernel in kernels:
        if not ({kernel.op, kernel.op.removesuffix("_grad")} & known or has_other_tests):
            mistake = unknown("operator", kernel.op, known)
            raise UsageError(f"no case tests the kernel in {kernel.module}: {mistake}")
    # With a case and a "def" kernel of their own, they do not mean the catalogue's operator.
    namesakes = {kernel.op for kernel in kernels if kernel.alias == "def"} & ops
    items[:] = [
        item
        for item in items
        if not (isinstance(item, JobItem) and item.parent.kernels and item.parent.ops & namesakes)
    ]

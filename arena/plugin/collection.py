"""Which files and classes are cases: the user's own, and those of the catalogue."""

import sys
import zlib
from importlib import import_module
from inspect import isfunction
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from .. import discovery
from ..errors import UsageError, unknown
from . import EMPTY_SHARD


class InstalledModule(pytest.Module):
    """A file of cases that is imported under the name that its package gives it."""

    installed_name: str

    @classmethod
    def of(cls, parent: pytest.Collector, module: discovery.Module, **keywords: Any) -> Any:
        collector = cls.from_parent(parent, path=module.path, **keywords)
        collector.installed_name = module.name
        return collector

    def _getobj(self) -> ModuleType:
        return import_module(self.installed_name)


def catalogue(session: pytest.Session) -> list[pytest.Collector]:
    """Its ids are the same wherever the package is installed."""
    modules = discovery.case_modules()
    if ops := session.config.option.arena_op:
        wanted = {name for op in ops for name in (op, op.removesuffix("_grad"))}
        modules = [module for module in modules if module.path.stem in wanted]
    return [
        InstalledModule.of(session, module, nodeid=module.name.replace(".", "/") + ".py")
        for module in modules
    ]


def check_catalogue_has(ops: list[str]) -> None:
    known = discovery.case_files()
    for op in ops:
        if op not in known and op.removesuffix("_grad") not in known:
            raise pytest.UsageError(str(unknown("operator", op, known)))


def collect_class(parent: pytest.Collector, name: str, case: Any) -> list[pytest.Collector]:
    from ..case import TestCase
    from ..op_case import OpCase
    from .items import CaseCollector

    module: Any = parent.getparent(pytest.Module)
    if name.startswith("_") or case in (TestCase, OpCase) or vars(case).get("__test__") is False:
        return []
    if case.__module__ != module.obj.__name__:
        # An imported case is a test here, unless it was imported as a base or is a test at home.
        values = vars(module.obj).values() if case.__subclasses__() else ()
        home = getattr(sys.modules.get(case.__module__), "__file__", None) or ""
        if (
            isinstance(module, InstalledModule)
            or any(case in value.__mro__[1:] for value in values if isinstance(value, type))
            or any(Path(home).match(glob) for glob in parent.config.getini("python_files"))
        ):
            return []
    if case.__subclasses__():
        try:
            case.check_complete()
        except UsageError:
            return []
    for method, value in vars(case).items():
        if method.startswith("test") and isfunction(value):
            message = f"{name}.{method} is never run: write it as a function beside the case"
            parent.warn(pytest.PytestCollectionWarning(message))
    return [CaseCollector.of(parent, name, case)]


def check_choices(config: pytest.Config) -> None:
    """A mistake in `--arena-alias` or `--arena-op` shows only once all is imported."""
    from .. import registry

    aliases = {"def", *(kernel.alias for kernel in registry.imported_kernels())}
    ops = {op for op, _ in registry.offers()}
    for what, known in (("alias", aliases), ("op", ops)):
        for name in getattr(config.option, f"arena_{what}") or ():
            if name not in known:
                raise unknown(f"--arena-{what}", name, known)


def keep_shard(config: pytest.Config, items: list[pytest.Item]) -> None:
    """An id alone decides the shard, so machines that collect other items still agree."""
    index, count = config.option.arena_shard
    kept: list[pytest.Item] = []
    dropped: list[pytest.Item] = []
    for item in items:
        (kept if _spread(item.nodeid) % count == index - 1 else dropped).append(item)
    items[:] = kept
    if dropped and not kept:
        config.stash[EMPTY_SHARD] = True
        getattr(config, "workeroutput", {})["arena_empty_shard"] = True
    config.hook.pytest_deselected(items=dropped)


def _spread(text: str) -> int:
    # A checksum is linear: without mixing, its low bits would follow single characters.
    return zlib.crc32(text.encode(errors="replace")) * 0x9E3779B1 >> 24

"""The pytest plugin.

Every pytest run in the environment imports it, so its hooks return at once unless Arena is in use.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .recorder import Recorder

RECORDER: pytest.StashKey[Recorder] = pytest.StashKey()
OWN_OPS = pytest.StashKey[set[str]]()  # those that the user's own cases test
EMPTY_SHARD = pytest.StashKey[bool]()  # every item went to other shards
_FROM_KERNEL_FILES = pytest.StashKey[list[Any]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    # pytest would parse and rewrite every module of a plugin's package, where bytecode is at hand.
    for finder in sys.meta_path:
        getattr(finder, "_must_rewrite", set()).discard("arena")
    from . import options

    options.add_to(parser.getgroup("arena", "precision testing of kernels").addoption)


def pytest_configure(config: pytest.Config) -> None:
    from .. import surroundings
    from . import options
    from .recorder import Recorder
    from .results import Results

    options.check(config)
    if _runs_catalogue(config) and config.option.arena_op:
        from .collection import check_catalogue_has

        check_catalogue_has(config.option.arena_op)
    results = Results(config)
    config.stash[RECORDER] = recorder = Recorder(config, results)
    config.pluginmanager.register(recorder, "arena-recorder")
    if not options.is_worker(config):
        config.pluginmanager.register(results, "arena-results")
    if not options.is_worker(config) and getattr(config.option, "tx", None):
        from .crashes import Crashes

        config.pluginmanager.register(Crashes(config, recorder), "arena-crashes")
    stack = ExitStack()
    stack.callback(recorder.close)
    stack.enter_context(surroundings.inside(recorder))
    config.add_cleanup(stack.close)


def _runs_catalogue(config: pytest.Config) -> bool:
    return config.option.arena_command and config.args_source is not config.ArgsSource.ARGS


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> pytest.CollectReport | None:
    if not (isinstance(collector, pytest.Session) and _runs_catalogue(collector.config)):
        return None
    from .collection import catalogue

    return pytest.CollectReport(collector.nodeid, "passed", None, [*catalogue(collector)])


@pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_make_collect_report")
def pytest_make_collect_report_for_kernels(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Kernels that their own file does not test get the catalogue's cases."""
    config = collector.config
    if isinstance(collector, pytest.Session) and config.option.arena_command:
        report = yield
        if not _runs_catalogue(config):
            from .kernel_files import import_first

            import_first(report.result)
        return report
    if not isinstance(collector, pytest.Module):
        return (yield)
    registry = sys.modules.get("arena.registry")
    before = registry.latest_number() if registry else 0
    report = yield
    if report.passed and "arena.registry" in sys.modules:
        from .kernel_files import cases_for_kernels, untested

        if kernels := untested(collector, report.result, before):
            config.stash.setdefault(_FROM_KERNEL_FILES, []).extend(kernels)
            report.result = [*report.result, *cases_for_kernels(collector, kernels)]
    return report


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """In a folder, `arena run` also takes files of cases or kernels that are not named as tests."""
    config = parent.config
    if not config.option.arena_command or file_path.suffix != ".py":
        return None
    from ..discovery import defines_a_case, defines_a_kernel

    globs = [*config.getini("python_files"), "conftest.py", "_*.py"]
    if parent.session.isinitpath(file_path) or any(map(file_path.match, globs)):
        return None
    # In any other folder, pytest would import it under another name than its users do.
    has_its_name = isinstance(parent, pytest.Package) or parent.session.isinitpath(parent.path)
    if not (defines_a_case(file_path) or (has_its_name and defines_a_kernel(file_path))):
        return None
    return parent.ihook.pytest_pycollect_makemodule(module_path=file_path, parent=parent)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Any:
    # `isinstance` would wake lazy proxies.
    if not issubclass(type(obj), type) or "arena.case" not in sys.modules:
        return None
    if sys.modules["arena.case"].TestCase not in type.mro(obj):  # type: ignore[arg-type]
        return None
    from .collection import collect_class

    return collect_class(collector, name, obj)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    option, kernels = config.option, config.stash.get(_FROM_KERNEL_FILES, [])
    if not (option.arena_alias or option.arena_op or option.arena_shard or kernels):
        return
    from ..errors import UsageError
    from . import collection, kernel_files

    try:
        if option.arena_alias or option.arena_op:
            collection.check_choices(config)
        if kernels:
            kernel_files.settle(items, kernels, config.stash.get(OWN_OPS, set()))
    except UsageError as error:
        # A report, because an exception here would not reach xdist's controller as what it is.
        report = pytest.CollectReport("arena", "failed", f"UsageError: {error}", [])
        config.hook.pytest_collectreport(report=report)
        items.clear()
    if option.arena_shard:
        collection.keep_shard(config, items)

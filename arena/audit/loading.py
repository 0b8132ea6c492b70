"""Finds the cases to audit, and gathers them by file and operator."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from .. import catalogue, discovery
from ..case import TestCase
from ..errors import UsageError
from .suite import Suite, dtypes_of

_SUBCLASS = re.compile(rb"^\s*class\s+\w+\s*\(", re.MULTILINE)
_NOT_SOURCE = ("build", "dist", "node_modules", "site-packages", "__pycache__")


def suites_in(paths: Sequence[str | os.PathLike[str]] = (), seed: int = 0) -> list[Suite]:
    """Of these files and folders, or of the installed catalogue."""
    installed = {module.path.resolve(): module.name for module in discovery.modules("arena.cases")}
    files = [file for path in paths for file in _files(Path(path))] if paths else list(installed)
    suites = []
    for file in dict.fromkeys(file.resolve() for file in files):
        points: dict[str, list[TestCase]] = defaultdict(list)
        for case in catalogue.cases_in(_imported(file, installed.get(file))):
            for point in () if _never_runs(case) else case.all_points():
                points[catalogue.op_desc_of(point, dtypes_of(point)[0]).type].append(point)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        suites += [Suite(op, str(shown), own, seed) for op, own in points.items()]
    if not suites:
        where = ", ".join(repr(os.fspath(path)) for path in paths) or "the catalogue"
        raise UsageError(f"there is no case to audit in {where}")
    return suites


def _files(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise UsageError(f"{str(path)!r} does not exist")
    if not path.is_dir():
        if path.suffix != ".py":
            raise UsageError(f"{str(path)!r} is not a Python file or a folder")
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from (file for file in files if file.is_file() and _may_have_a_case(file))


def _may_have_a_case(file: Path) -> bool:
    """A folder may also hold scripts, which importing would run."""
    is_module = file.match("test_*.py") or file.with_name("__init__.py").exists()
    return discovery.defines_a_case(file) or (
        is_module and bool(_SUBCLASS.search(file.read_bytes()))
    )


def _never_runs(case: type[TestCase]) -> bool:
    """An incomplete base, or a case that is switched off and so catches nothing."""
    try:
        case.check_complete()
    except UsageError:
        if case.__subclasses__():
            return True
        raise
    marks = getattr(case, "pytestmark", [])
    is_skipped = any(m.name == "skip" for m in (marks if isinstance(marks, list) else [marks]))
    return is_skipped or vars(case).get("__test__") is False


def _imported(file: Path, installed_name: str | None) -> ModuleType:
    try:
        return import_module(installed_name) if installed_name else _imported_from_path(file)
    except (KeyboardInterrupt, UsageError):
        raise
    except BaseException as error:  # `sys.exit` and pytest's skips are no `Exception`
        raise UsageError(f"cannot import {file}: {type(error).__name__}: {error}") from error


def _imported_from_path(file: Path) -> ModuleType:
    """As pytest would: with the folder above its package on the path."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    for folder in (os.getcwd(), str(root)):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    parts = file.relative_to(root).with_suffix("").parts
    top = root / parts[0] / "__init__.py" if len(parts) > 1 else file
    # Two folders may have a file or a package of one name, and so may a library.
    name = parts[0].replace(".", "_")
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(top):
        name += "_"
    if name not in sys.modules:
        spec = spec_from_file_location(name, top)
        assert spec and spec.loader
        sys.modules[name] = module = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return import_module(".".join([name, *parts[1:]]).removesuffix(".__init__"))

"""Find kernels and cases through entry points, importing no more than is asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

_REGISTRATION = re.compile(r"""\bkernel\(\s*["']([\w.-]+)["'](?:,\s*place=["']([\w:-]+)["'])?""")
_NAME = re.compile(r"\w+")
_CLASS = re.compile(r"^class (\w+)\(([^)]*)\)", re.MULTILINE)
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_DEFINES_A_KERNEL = re.compile(rb"^@?(?:\w+\.)?kernel\(", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Module:
    name: str
    path: Path


@dataclass(frozen=True, slots=True)
class KernelModule:
    name: str
    # The (op, place) pairs that its text registers, or None where only an import can tell.
    offers: tuple[tuple[str, str], ...] | None


@cache
def modules(group: str) -> tuple[Module, ...]:
    """Every module under the entry points of `group`, without importing them."""
    roots = sorted({entry.module for entry in entry_points(group=group)})
    return tuple(module for root in roots for module in _walk(root))


def case_modules() -> list[Module]:
    """One for each operator, named after it."""
    return [module for module in modules("arena.cases") if not module.path.name.startswith("_")]


@cache
def case_files() -> dict[str, Module]:
    """By operator."""
    return {module.path.stem: module for module in case_modules()}


def _walk(root: str) -> Iterator[Module]:
    spec = find_spec(root)
    if spec is None or spec.origin is None:
        return
    origin = Path(spec.origin)
    if spec.submodule_search_locations is None:
        yield Module(root, origin)
        return
    for path in sorted(origin.parent.rglob("*.py")):
        parts = path.relative_to(origin.parent).with_suffix("").parts
        yield Module(".".join([root, *parts]).removesuffix(".__init__"), path)


@cache
def kernel_modules() -> tuple[KernelModule, ...]:
    found = []
    for module in modules("arena.kernels"):
        offers = None
        # Only the bundled kernels are known to spell out every registration.
        if module.name.startswith("arena.ops"):
            text = module.path.read_text(encoding="utf-8")
            offers = tuple((op, place or "cpu") for op, place in _REGISTRATION.findall(text))
        found.append(KernelModule(module.name, offers))
    return tuple(found)


def defines_a_case(path: Path) -> bool:
    """Judged from its text: a file that is no test must not be imported."""
    return _has_case(path, None, ())


def _has_case(path: Path, among: set[str] | None, importers: tuple[Path, ...]) -> bool:
    text, bases = path.read_text(encoding="latin-1"), set[str]()
    for name, parents in reversed(_CLASS.findall(text)):
        if among is None or name in among or name in bases:
            bases.update(_NAME.findall(parents))
    if "arena" in text and any(base.endswith("Case") for base in bases):
        return True
    # A base may come from the catalogue, or from a file beside this one.
    for module, names in _IMPORT.findall(text):
        beside = path.with_name(f"{module.rpartition('.')[2]}.py")
        if imported := bases.intersection(_NAME.findall(names)):
            is_new = beside not in importers and beside.is_file()
            if module.startswith("arena.cases.") or (
                is_new and _has_case(beside, imported, (*importers, path))
            ):
                return True
    return False


def defines_a_kernel(path: Path) -> bool:
    text = path.read_bytes()
    return b"arena" in text and bool(_DEFINES_A_KERNEL.search(text))

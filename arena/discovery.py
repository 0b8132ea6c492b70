"""Find kernels and cases through entry points, importing no more than is asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

_REGISTRATION = re.compile(r"""\bkernel\(\s*["']([\w.-]+)["'](?:,\s*place=["']([\w:-]+)["'])?""")
_DEFINES_A_CASE = re.compile(rb"^class \w+\(\s*[\w.]*Case\b", re.MULTILINE)
_DEFINES_A_KERNEL = re.compile(rb"^@?(?:arena\.)?kernel\(", re.MULTILINE)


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
    text = path.read_bytes()
    return b"arena" in text and bool(_DEFINES_A_CASE.search(text))


def defines_a_kernel(path: Path) -> bool:
    text = path.read_bytes()
    return b"arena" in text and bool(_DEFINES_A_KERNEL.search(text))

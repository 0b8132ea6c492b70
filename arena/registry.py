"""Kernels by operator, place, dtype and alias."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING

from . import discovery
from .errors import UnsupportedError, UsageError, unknown

if TYPE_CHECKING:
    from .kernels import Kernel
    from .places import Place

_KERNELS: dict[tuple[str, str], list[Kernel]] = {}
# Collection asks about each case and each file, so no answer may take a pass over all kernels.
_PLACES: dict[str, None] = {}
_BY_MODULE: dict[str, list[Kernel]] = {}
_NUMBERS: dict[Kernel, int] = {}  # in the order of registration, from 1


def add(new: Kernel) -> None:
    number = latest_number()
    kernels = _KERNELS.setdefault((new.op, new.place), [])
    for old in list(kernels):
        mine, theirs = new.declared.dtypes, old.declared.dtypes
        overlap = mine is None or theirs is None or set(mine) & set(theirs)
        if old.alias != new.alias or old.bundled != new.bundled or not overlap:
            continue
        if _definition(old) != _definition(new):
            raise UsageError(
                f"{new.op} already has a kernel on {new.place} with alias {new.alias!r} "
                f"({_definition(old)}); give {_definition(new)} another alias or other dtypes"
            )
        kernels.remove(old)  # its module or notebook cell ran again
        _BY_MODULE[old.module].remove(old)
        del _NUMBERS[old]
    kernels.append(new)
    _BY_MODULE.setdefault(new.module, []).append(new)
    _PLACES[new.place], _NUMBERS[new] = None, number + 1
    # A user's kernel is never shadowed by a bundled one.
    kernels.sort(key=lambda kernel: kernel.bundled)


def _definition(kernel: Kernel) -> str:
    return f"{kernel.module}.{getattr(kernel.function, '__qualname__', kernel.function)}"


@cache
def _load(op: str | None, place: str | None) -> None:
    for module in discovery.kernel_modules():
        if module.offers is None or (op, place) in module.offers:
            import_module(module.name)


def kernels_of(op: str, place: Place) -> list[Kernel]:
    """The kernels of `op` that run on `place`, which must not be missing."""
    _load(op, place.kernel_place)
    return _KERNELS.get((op, place.kernel_place), [])


def imported_kernels() -> list[Kernel]:
    return [kernel for kernels in _KERNELS.values() for kernel in kernels]


def own_kernels(op: str) -> list[Kernel]:
    """The kernels of `op` that are not bundled, on any place."""
    _load(None, None)
    return [k for place in _PLACES for k in _KERNELS.get((op, place), ()) if not k.bundled]


def kernels_in(module: str) -> list[Kernel]:
    """The kernels that a module defines, unless it is a bundled one."""
    return [kernel for kernel in _BY_MODULE.get(module, ()) if not kernel.bundled]


def latest_number() -> int:
    return next(reversed(_NUMBERS.values()), 0)


def own_kernels_since(number: int) -> list[Kernel]:
    """Those that were registered after `latest_number()` was `number`."""
    newest_first = takewhile(lambda kernel: _NUMBERS[kernel] > number, reversed(_NUMBERS))
    return [kernel for kernel in newest_first if not kernel.bundled][::-1]


@cache
def _bundled_places() -> dict[str, set[str]]:
    """By operator, from the text of the files."""
    places: dict[str, set[str]] = {}
    for op, place in (pair for m in discovery.kernel_modules() for pair in m.offers or ()):
        places.setdefault(op, set()).add(place)
    return places


def places_of(op: str) -> set[str]:
    """Where `op` has a kernel. Bundled ones stay unimported."""
    _load(None, None)
    return {place for place in _PLACES if (op, place) in _KERNELS}.union(
        _bundled_places().get(op, ())
    )


def offers() -> set[tuple[str, str]]:
    """Every operator with each place that it has a kernel for. Bundled ones stay unimported."""
    _load(None, None)
    return {*_KERNELS, *((op, p) for op, places in _bundled_places().items() for p in places)}


def find(op: str, place: Place, dtype: str, alias: str) -> Kernel:
    kernels = kernels_of(op, place)
    named: list[Kernel] = []
    for kernel in kernels:
        # Where the user's own kernel lacks this dtype, a bundled one must not pass in its name.
        if kernel.alias == alias and (not named or kernel.bundled == named[0].bundled):
            if kernel.offers(dtype):
                return kernel
            named.append(kernel)
    if named:
        offered = ", ".join(dtype for kernel in named for dtype in kernel.declared.dtypes or ())
        raise UnsupportedError(f"{op} on {place.name} has no {dtype} kernel; it has {offered}")
    if kernels:
        raise unknown(f"{op} alias", alias, {kernel.alias for kernel in kernels})
    if places := sorted(places_of(op)):
        raise UnsupportedError(f"{op} has no kernel on {place.name}, only on {', '.join(places)}")
    raise unknown("operator", op, {name for name, _ in offers()})

"""What tells one check from another, in this process and in the next."""

import re
import weakref
import zlib
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from ..call_case import CallCase
from ..engine.subject import Subject, forward_of
from ..surroundings import Surroundings
from . import references

_UNSAFE = re.compile(r"[^A-Za-z0-9_]+")


def key_of(subject: Subject, around: Surroundings) -> str:
    """It leaves out what a fix would change: the code, the tolerance, the declared precision."""
    forward, kernel = forward_of(subject), subject.kernel
    case = forward.case
    parts = [kernel.op, subject.place.name, subject.dtype, kernel.alias]
    parts.append(str(subject.seed & 0xFFFFFFFF))  # the checksum of the point's id
    parts.append("forward" if forward is subject else "backward")
    if isinstance(case, CallCase):
        owners: list[Any] = [kernel.function, case.function]
        parts += [f"{name}={getattr(s, 'shape', s)!s:.80}" for name, s in _specs(case)]
    else:
        owners = [type(case)]
        parts.append(kernel.module)
    names, are_importable = _names(*owners) if isinstance(case, CallCase) else _class_name(*owners)
    key = "|".join(parts + names)
    if are_importable and kernel.module != "__main__":
        return key
    # Such a name means something only inside its test or script, and may be used many times there.
    scope = around.scope() or ",".join(map(_code_checksum, owners))
    return f"{key}|{scope}|{_ordinal(around.counts.setdefault(('owners', key), {}), owners)}"


def _names(*owners: Any) -> tuple[list[str], bool]:
    """What they are called, and whether another process can import them all by those names."""
    found = [references.find(owner) for owner in owners]
    names = [str(name or _title(owner)) for name, owner in zip(found, owners, strict=True)]
    return names, all(name and name.module != "__main__" for name in found)


_class_name = lru_cache(maxsize=1)(_names)  # the points of a sweep come one after another


def file_name(subject: Subject, key: str, around: Surroundings) -> str:
    """The same check in another test, or on other given arrays, is another failure."""
    checksum = blake2b(f"{key}|{around.test_id()}".encode(errors="replace"), digest_size=6)
    if isinstance(case := forward_of(subject).case, CallCase):
        for array in case.given_arrays().values():
            checksum.update(array.flat[:: array.size // 4096 + 1].tobytes())
    digest = checksum.hexdigest()
    return f"{_UNSAFE.sub('_', subject.kernel.op).strip('_')[:32]}-{subject.dtype}-{digest}.replay"


def _specs(case: CallCase) -> list[tuple[str, Any]]:
    """Shapes. A given array counts by its own."""
    return [
        (n, s) for n, s in case._specs_by_tensor().items() if hasattr(s, "shape") or type(s) is str
    ]


def _title(owner: Any) -> str:
    return str(getattr(owner, "__qualname__", type(owner).__qualname__))


def _code_checksum(owner: Any) -> str:
    if (code := getattr(owner, "__code__", None)) is None:
        return ""
    constants = [value for value in code.co_consts if isinstance(value, int | float | str)]
    return f"{zlib.crc32(code.co_code + repr((code.co_names, constants)).encode()):x}"


def _ordinal(seen: dict[Any, Any], owners: list[Any]) -> int:
    """Counts the distinct objects that went by one name. It keeps none of them alive."""
    ids = tuple(map(id, owners))
    ordinal, alive = seen.get(ids, (None, ()))
    if ordinal is None or any(held() is None for held in alive):
        ordinal = seen["count"] = seen.get("count", 0) + 1
        seen[ids] = ordinal, [_hold(owner) for owner in owners]
    return ordinal


def _hold(owner: Any) -> Any:
    try:
        return weakref.ref(owner)
    except TypeError:
        return lambda: owner

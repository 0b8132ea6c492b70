"""The `--arena-` options."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

import pytest

WORKER_TIMEOUT = 300.0
_SWITCHES = {
    "exhaustive": "try all 2^32 float32 values on unary kernels",
    "huge-offsets": "try views whose offsets pass 2^31",
    "protect-pages": "end buffers at a protected page, so that a stray access crashes",
}
_LISTS = {
    "place": "places to run on; by default, every one that has a kernel",
    "dtype": "dtypes to run; by default, those that the case or else the kernel states",
    "alias": "kernel aliases to run; by default, all",
    "op": "operators to run; with no path, only their files of the catalogue are imported",
}
WITH_NAMES = [f"--arena-{name}" for name in (*_LISTS, "json", "html")]


def add_to(add: Callable[..., object]) -> None:
    for name, text in _LISTS.items():
        add(f"--arena-{name}", action="extend", type=_names, metavar="A,B", help=text)
    add("--arena-seed", type=_seed, metavar="N", help="the seed of all data (default: 0)")
    add("--arena-effort", metavar="NAME", help="how hard to look: quick, default or thorough")
    add(
        "--arena-timeout",
        type=_seconds,
        metavar="SECONDS",
        help=f"limit of one kernel call, 0 for none (default: {WORKER_TIMEOUT:g} on workers)",
    )
    add("--arena-json", metavar="FILE", help="write all reports as JSON")
    add("--arena-html", metavar="FILE", help="write all reports as one page")
    add("--arena-shard", type=_shard, metavar="I/N", help="run part I of N, counted from 1")
    add(
        "--arena-items",
        choices=["point", "case"],
        default="point",
        help="one pytest item for each point (default), or for each case",
    )
    for name, text in _SWITCHES.items():
        add(f"--arena-{name}", action="store_true", help=text)
    # Workers know of a run only what its command line says.
    add("--arena-command", action="store_true", help=argparse.SUPPRESS)


def _names(text: str) -> list[str]:
    if names := [name for part in text.split(",") if (name := part.strip())]:
        return names
    raise argparse.ArgumentTypeError("needs at least one name")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < float("inf"):
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds from 0 up")


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, as in 2/4")
    return int(index), int(count)


def engine_options(config: pytest.Config) -> dict[str, Any]:
    """The keywords of `Arena` that the command line states."""
    names = ["seed", "effort", *(name.replace("-", "_") for name in _SWITCHES)]
    values = {name: getattr(config.option, f"arena_{name}") for name in names}
    return {name: value for name, value in values.items() if value}


def selection(config: pytest.Config) -> list[str]:
    """The options that narrow the run, as they would be typed."""
    chosen = {name: getattr(config.option, f"arena_{name}") for name in _LISTS}
    return [f"--arena-{name}={','.join(names)}" for name, names in chosen.items() if names]


def check(config: pytest.Config) -> None:
    """Refuse a misspelt name before any worker starts, and settle the spelling of the rest."""
    option = config.option
    if not (option.arena_place or option.arena_dtype or option.arena_effort is not None):
        return
    from .. import places
    from ..errors import UsageError, unknown
    from ..probes.effort import EFFORTS

    # Only a worker on another machine knows which places it has.
    all_local = all("popen" in spec for spec in getattr(option, "tx", ()))
    look_up = places.require if all_local and not is_worker(config) else places.find
    try:
        if option.arena_effort not in (None, *EFFORTS):
            raise unknown("effort", option.arena_effort, EFFORTS)
        named = [look_up(name).name for name in option.arena_place or ()]
        spelt = list(map(_dtype_name, option.arena_dtype or ()))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    option.arena_place, option.arena_dtype = list(dict.fromkeys(named)), list(dict.fromkeys(spelt))


def _dtype_name(name: str) -> str:
    from .. import dtypes  # slow to import, and a controller has no other use for it

    return dtypes.name_of(dtypes.resolve(name))


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def timeout(config: pytest.Config) -> float:
    """The limit of one kernel call in seconds, or 0."""
    stated = config.option.arena_timeout
    return stated if stated is not None else WORKER_TIMEOUT if is_worker(config) else 0.0

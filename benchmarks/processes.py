"""The time and the memory of whole Python processes."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
WITHOUT_ARENA = (*PYTEST, "-p", "no:arena")


class Cost(NamedTuple):
    cpu: float
    wall: float
    memory: int


def run(folder: str, *words: str, code: int = 0) -> Cost:
    # Plugins that happen to be installed would add their own time to both sides.
    plugins = ["-p", "xdist"] + ["-p", "arena"] * ("no:arena" not in words)
    environment = os.environ | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": " ".join(plugins),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{folder}/bytecode",
        "XDG_CACHE_HOME": f"{folder}/cache",
        "ARENA_FOLDER": f"{folder}/.arena",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != code:
        raise subprocess.CalledProcessError(process.returncode, words)
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - start, usage.ru_maxrss * 1024)


def least_cpu(folder: str, repeats: int, *commands: tuple[str, ...]) -> list[float]:
    """The commands take turns, so that a busy spell slows all of them."""
    rounds = [[run(folder, *words).cpu for words in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]

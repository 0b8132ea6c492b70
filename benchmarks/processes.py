"""The time and the memory of whole Python processes."""

import os
import subprocess
import sys
from typing import NamedTuple

PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
WITHOUT_ARENA = (*PYTEST, "-p", "no:arena")

# A process counts its parent's memory in its own peak, so the parent must be small.
_LAUNCHER = """
import os, sys, time
start, silence = time.perf_counter(), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
words = [sys.executable, *sys.argv[1:]]
pid = os.posix_spawn(sys.executable, words, os.environ, file_actions=[silence])
_, status, usage = os.wait4(pid, 0)
cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), cpu, wall, usage.ru_maxrss)
"""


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
    command = [sys.executable, "-S", "-c", _LAUNCHER, *words]
    found, cpu, wall, memory = subprocess.check_output(command, cwd=folder, env=environment).split()
    if int(found) != code:
        raise subprocess.CalledProcessError(int(found), words)
    return Cost(float(cpu), float(wall), int(memory) * 1024)


def least_cpu(folder: str, repeats: int, *commands: tuple[str, ...]) -> list[float]:
    """The commands take turns, so that a busy spell slows all of them."""
    rounds = [[run(folder, *words).cpu for words in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]

"""A user's project in a temporary folder, and real processes that run in it."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

_PRELUDE = "import ctypes, os, sys, time\nimport numpy as np\nimport pytest\nimport arena\n"
# Shared, because compiling NumPy and Arena anew would take longer than most of these runs.
_BYTECODE = Path(tempfile.gettempdir(), f"arena-tests-bytecode-{os.getuid()}")


class Project:
    def __init__(self, path):
        self.path = path
        path.mkdir(exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "ARENA_"))}
        self.environment = inherited | {
            "CI": "",
            "COLUMNS": "80",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p xdist -p arena",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(_BYTECODE),
            "XDG_CACHE_HOME": str(path / "cache"),
        }
        self._edits = 0

    def write(self, name, *parts):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        # Bytecode is trusted while a file keeps its size and its second.
        self._edits += 1
        file.write_text(_PRELUDE + "\n".join(map(textwrap.dedent, parts)))
        os.utime(file, (file.stat().st_atime, file.stat().st_mtime + 2 * self._edits))
        return file

    def start(self, command, cwd=None, **keywords):
        program, *words = shlex.split(command)
        return subprocess.Popen(
            [sys.executable, *([] if program == "python" else ["-m", program]), *words],
            cwd=cwd or self.path,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **keywords,
        )

    def run(self, command, code=0, cwd=None):
        """The output of `pytest ...`, `arena ...` or `python ...`, which must exit with `code`."""
        with self.start(command, cwd) as process:
            try:
                output = process.communicate(timeout=300)[0]
            finally:
                process.kill()
        assert code is None or process.returncode == code, output
        return output

    def ids(self, options=""):
        output = self.run(f"pytest --collect-only -q {options}")
        return [line.partition("::")[2] for line in output.splitlines() if "::" in line]

    def reports(self, name="report.json"):
        from arena.report import json_file

        return json_file.read(self.path / name).reports

    def saved(self):
        return sorted(self.path.glob(".arena/*.replay"))


def labelled(label, output):
    """The commands that follow `Rerun` or `Replay`."""
    return re.findall(rf"^{label} +(.*)$", output, re.MULTILINE)


TWICE = """
@arena.kernel("twice")
def twice(x, *, mode):
    if x.size > 16:
        if mode == "wrong":
            return np.append(x[:-1] * 2, x[-1])
        if mode.startswith("segv"):
            ctypes.string_at(0)
        if mode == "abort":
            os.abort()
        if mode == "sleep":
            time.sleep(1000)
        if mode == "gil":
            open("hanging", "w").close()
            sum(range(10**14))
    return x * 2

class _Twice(arena.OpCase):
    op = "twice"
    inputs = {"X": "n"}
    sizes = {"n": [3, 17]}

    def baseline(self, x):
        return x * 2
"""


def twice(*modes):
    """A kernel that misbehaves from 17 elements on, and a case with a point for each mode."""
    return f"{TWICE}\nclass Twice(_Twice):\n    mode: str = arena.sweep{(*modes,)!r}\n"

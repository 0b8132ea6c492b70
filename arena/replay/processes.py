"""A replay from the outside: fresh processes, which the kernel may kill."""

import os
import subprocess
import sys
import tempfile

from ..errors import UsageError
from . import breadcrumb, container
from .obituary import Death

# A kernel or a script that calls exit() is not likely to choose one of these.
PASSED, REPRODUCED, IMPOSSIBLE = 80, 81, 82
# Each in a process of its own, as a kernel that keeps state remembers the attempt before.
STAGES = ("alone", "history", "search")
_TIMEOUT = 300.0


def reproduces(path: str, timeout: float | None) -> bool:
    header, _ = container.read(path)
    try:
        key, has_history = header["key"], "original" in header
        timeout = float(header["timeout"] or _TIMEOUT) if timeout is None else timeout
    except (KeyError, TypeError, ValueError) as error:
        raise container.damaged(path, error) from None
    for stage in STAGES:
        if (stage != "history" or has_history) and _fails(path, stage, key, timeout):
            return True
    return False


def _fails(path: str, stage: str, key: str, timeout: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        crumb = os.path.join(folder, "breadcrumb")
        player = f"from {__package__}.player import main; main()"
        words = [sys.executable, "-P", "-c", player, path, stage, crumb, str(timeout)]
        sys.stdout.flush()
        code = subprocess.run(words).returncode
        memory = breadcrumb.read(crumb)
    if code in (PASSED, REPRODUCED):
        return code == REPRODUCED
    if (death := Death.of_memory(memory, code)) and death.header["key"] == key:
        print(death.report())
        return True
    raise UsageError(f"{path} could not be replayed")

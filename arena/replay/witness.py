"""A small process beside the one that runs kernels. It needs no GIL of theirs to end a hang."""

import mmap
import os
import select
import signal
import sys
from contextlib import suppress

from .breadcrumb import CALLS, HUNG, PROCESS, SIZE, cells_of

_TICK = 0.05
_GRACE = 1.0  # for Python to interrupt the call, before the process is killed


def main() -> None:
    descriptor, timeout, can_interrupt, speaks, path, controller = sys.argv[2:]
    if speaks == "1":
        from . import obituary  # now, so as to speak before the shell's prompt is back
    memory = mmap.mmap(int(descriptor), SIZE)
    owner = int(controller) if path else None
    _watch(cells_of(memory), float(timeout), can_interrupt == "1", owner)
    if speaks == "1" and (death := obituary.Death.of_memory(memory)):
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        sys.stderr.write(death.notice())
    if owner and not _is_alive(owner):
        with suppress(OSError):
            os.unlink(path)


def _watch(cells: memoryview, timeout: float, can_interrupt: bool, owner: int | None) -> None:
    """Returns once the process has ended."""
    process, call, waited, interrupted = cells[PROCESS], 0, 0.0, False
    # The pipe tells at once, unless a forked child holds it open too.
    while not select.select([0], [], [], _TICK)[0] and os.getppid() == process:
        if cells[CALLS] != call or not call & 1:
            call, waited, interrupted = cells[CALLS], 0.0, False
        elif not _is_stopped(process):
            waited += _TICK
            if timeout and waited >= timeout + _GRACE * can_interrupt:
                cells[HUNG] = 1
                os.kill(process, signal.SIGKILL)
            elif timeout and waited >= timeout and not interrupted:
                interrupted = True
                os.kill(process, signal.SIGUSR2)
            elif owner and not _is_alive(owner):
                os.kill(process, signal.SIGKILL)  # nobody waits for this call any more


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return _state(process) != b"Z"


def _is_stopped(process: int) -> bool:
    """By Ctrl-Z, or by a debugger."""
    return _state(process) in (b"T", b"t")


def _state(process: int) -> bytes | None:
    with suppress(OSError, IndexError), open(f"/proc/{process}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[0]
    return None

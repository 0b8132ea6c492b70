"""A little shared memory that says which trial is running, for whoever outlives the process."""

# The witness imports this module, so it needs the standard library only.
from __future__ import annotations

import faulthandler
import marshal
import mmap
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# Cells at the start: calls begun plus calls ended, the length of the text, a flag, the process.
CALLS, LENGTH, HUNG, PROCESS = range(4)
START = 32
SIZE = 2**20
_WITNESS = "import sys; sys.path.append(sys.argv[1]); import arena.replay.witness as w; w.main()"


class Hang(BaseException):
    """Raised inside a kernel that has run out of time. No `except Exception` may swallow it."""


class Breadcrumb:
    """The writing side. It starts a witness, which ends a hang and may report the death.

    `path` is where the parent process expects the memory; without one, the file has no name.
    With `stream`, a descriptor, the witness saves the fatal trial itself and names it there.
    """

    def __init__(
        self,
        timeout: float,
        *,
        path: str | None = None,
        stream: int | None = None,
        mirror: Callable[[bytes], None] | None = None,
    ) -> None:
        import subprocess

        self.timeout, self._path, self._mirror = timeout, path, mirror
        self._descriptor = descriptor = _open(path)
        self._catches_stack = False
        self._memory = mmap.mmap(descriptor, SIZE)
        self._cells = memoryview(self._memory)[:START].cast("q")
        self._cells[PROCESS] = os.getpid()
        self._caller, self._calls, self._handler = 0, 0, None
        if timeout and threading.current_thread() is threading.main_thread():
            self._handler = signal.signal(signal.SIGUSR2, self._interrupt) or signal.SIG_DFL
        package_home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        words = [package_home, descriptor, timeout, int(self._handler is not None)]
        words += [int(stream is not None), path or "", os.getppid()]
        self._witness = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WITNESS, *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if stream is None else stream,
            pass_fds=[descriptor],
            # Ctrl-C must not reach it, even while it starts.
            process_group=0,
        )

    def catch_stack(self) -> None:
        """Have Python's stack written after the memory, if the process crashes."""
        faulthandler.enable(self._descriptor, all_threads=False)
        self._catches_stack = True

    def drop(self, content: Any) -> None:
        """Say what is running. None: nothing is."""
        text = b"" if content is None else marshal.dumps(content)
        text = text if len(text) <= SIZE - START else b""
        self._cells[LENGTH] = 0
        self._memory[START : START + len(text)] = text
        self._cells[LENGTH] = len(text)
        if self._mirror:
            self._mirror(text)

    def enter(self) -> None:
        """A kernel is being called."""
        self._caller = threading.get_ident()
        self._cells[CALLS] = self._calls = self._calls + 2 | 1

    def leave(self) -> None:
        self._cells[CALLS] = self._calls = (self._calls | 1) + 1

    def close(self) -> None:
        self._cells[LENGTH] = 0
        self._witness.kill()
        self._witness.communicate()
        if self._catches_stack:
            faulthandler.disable()
        os.close(self._descriptor)
        if self._handler is not None:
            signal.signal(signal.SIGUSR2, self._handler)
        if self._path:
            with suppress(OSError):
                os.unlink(self._path)

    def _interrupt(self, number: int, frame: object) -> None:
        if self._cells[CALLS] & 1 and self._caller == threading.get_ident():
            raise Hang


def _open(path: str | None) -> int:
    if path is not None:
        with suppress(OSError):
            return _filled(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
    if hasattr(os, "memfd_create"):
        return _filled(os.memfd_create("arena"))
    import tempfile

    with tempfile.TemporaryFile() as file:
        return _filled(os.dup(file.fileno()))


def _filled(descriptor: int) -> int:
    # On a full disk, a write to a page that was never allocated would itself be a crash.
    try:
        if os.write(descriptor, bytes(SIZE)) < SIZE:
            raise OSError("no room for the breadcrumb")
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def cells_of(memory: Any) -> memoryview:
    return memoryview(memory)[:START].cast("q")


def text_of(memory: Any) -> bytes:
    return bytes(memory[START : START + cells_of(memory)[LENGTH]])


def stack_of(memory: Any) -> str:
    return bytes(memory[SIZE:]).decode(errors="replace")


def read(path: str) -> bytes:
    """What a process left at `path`, or blank cells."""
    try:
        with open(path, "rb") as file:
            return file.read().ljust(START, b"\0")
    except OSError:
        return bytes(START)

"""A kernel that ends the process with `exit(0)` must not make a test run or a script pass."""

import atexit
import ctypes
import os
import sys
from contextlib import suppress
from functools import cache, wraps
from types import ModuleType
from typing import NoReturn


class ExitGuard:
    """While it is armed, C's `exit` and `os._exit(0)` end the process with code 1.

    A C handler cannot be taken back, and one written in Python would wait for the GIL, which a
    kernel may hold while its thread exits. So the handler is `_Unwind_DeleteException`, which calls
    the function in the second word of its argument, if there is one, with the number 1.
    """

    def __init__(self) -> None:
        self._words, self._c_exit = (ctypes.c_uint64 * 4)(), 1
        with suppress(OSError, AttributeError, TypeError):  # where these are missing
            self._watch_c()
        self._watch_python()
        atexit.register(self.disarm)  # a daemon thread may be in a trial
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.disarm)

    def arm(self) -> None:
        self._words[1] = self._c_exit

    def disarm(self) -> None:
        self._words[1] = 0

    def _watch_c(self) -> None:
        libc = ctypes.CDLL(None)
        unwinder = ctypes.CDLL("libgcc_s.so.1") if sys.platform == "linux" else libc
        libc.calloc.restype = ctypes.c_void_p
        # The handler runs after Python has freed its own memory.
        self._words = type(self._words).from_address(libc.calloc(4, 8))
        self._c_exit = ctypes.cast(libc._exit, ctypes.c_void_p).value or 1
        libc["__cxa_atexit"](unwinder._Unwind_DeleteException, self._words, None)
        libc["__cxa_atexit"](libc.fflush, None, None)  # runs first, for the kernel's last words

    def _watch_python(self) -> None:
        real = os._exit

        @wraps(real)
        def guarded(status: int) -> NoReturn:
            real(1 if self._words[1] and not status % 256 else status)

        # Also where it was imported by name. Looking into a lazy module would load it.
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and vars(module).get("_exit") is real:
                vars(module)["_exit"] = guarded


@cache
def guard() -> ExitGuard:
    return ExitGuard()

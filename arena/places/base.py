"""What Arena needs from a place. The defaults run a kernel on host memory."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from ..arrays import find as find_kind
from ..arrays import to_numpy, wait_for
from ..errors import UsageError

if TYPE_CHECKING:
    import numpy as np

    from ..engine.buffer import Buffer


class Place:
    kernel_place = "cpu"  # it runs the kernels registered for this place
    arrays = "numpy"  # the kind of array that they get unless they name one
    kinds: tuple[str, ...] = ("numpy", "torch", "jax")  # all that they may name
    simulated = False  # then calls are slow, so it gets fewer and smaller trials

    def __init__(self, name: str) -> None:
        self.name = name

    def missing(self) -> str | None:
        """Why this machine does not have the place, or None if it does."""
        return None

    def device(self) -> str:
        """The hardware, for reports."""
        return self.name

    def bind_all(self, buffers: Mapping[str, Buffer], arrays: str) -> dict[str, Any]:
        if arrays not in self.kinds:
            raise UsageError(
                f"a kernel on {self.name} cannot take {arrays} arrays; choose another place, or "
                f"declare arrays={' or '.join(map(repr, self.kinds))}"
            )
        with find_kind(arrays).mode_for(buffers.values()):
            return {name: self.bind(buffer, arrays) for name, buffer in buffers.items()}

    def bind(self, buffer: Buffer, arrays: str) -> Any:
        """The array that the kernel gets for `buffer`. Asked before every call.

        Where the kind can share memory it is the same object each time (`buffer.handle` keeps it).
        """
        return find_kind(arrays).on_host(buffer)

    def run(self, call: Callable[[], Any], buffers: Sequence[Buffer], arrays: str) -> Any:
        """Make the call on what `buffer.storage` holds, wait, and leave its effects there."""
        kind = find_kind(arrays)
        with kind.mode_for(buffers):
            result = call()
            kind.wait(result)
        return result

    def stream_tests(self, arrays: str) -> Iterable[tuple[AbstractContextManager[Any], str]]:
        """Contexts in which a call that misuses streams goes wrong, each with what that shows."""
        return ()

    def fetch(self, array: Any) -> np.ndarray:
        """An array that the kernel returned, on the host."""
        return to_numpy(array)

    def time(self, call: Callable[[], Any]) -> float:
        """The seconds that one call takes. It is called inside `run`."""
        start = time.perf_counter()
        wait_for(call())
        return time.perf_counter() - start

    def is_broken(self) -> bool:
        """Whether a kernel's error has left this process unable to run another."""
        return False

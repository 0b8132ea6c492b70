"""Calls on one GPU: copy the buffers there, run on a stream of Arena's own, wait, copy back."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import torch

from ..arrays import find, has_strides, wait_for
from ..engine.buffer import Buffer
from ..errors import UnsupportedError, UsageError
from ..probes.layouts import FAR
from . import streams
from .allocations import Poisoning
from .swap import Swap
from .tuning import pinned, unpinned

_LATE_INPUTS = (
    "The kernel launches on another stream, such as the default one, that has not waited for the "
    "current stream: it ran before its inputs were ready."
)
_SLOW_OTHERS = (
    "The kernel leaves work on another stream: its result was not ready when the current stream "
    "had finished."
)


class Mirror:
    """A buffer's storage in GPU memory."""

    def __init__(self, buffer: Buffer, device: Any) -> None:
        self.host = torch.from_numpy(buffer.storage)
        try:
            self.memory = torch.zeros_like(self.host, device=device)
        except torch.OutOfMemoryError:
            raise UnsupportedError(f"the GPU has no room for {len(self.host):,} bytes") from None
        self.copied = self.memory
        self.array: Any = None  # what the kernel got last
        if buffer.layout == FAR:  # gigabytes, of which only the elements matter
            view = buffer.view
            elements = (*view.shape, view.itemsize), (*view.strides, 1), buffer.offset
            self.host, self.copied = (x.as_strided(*elements) for x in (self.host, self.memory))


class Gpu:
    def __init__(self, index: int) -> None:
        self.device = torch.device("cuda", index)
        self.name = torch.cuda.get_device_name(index)
        # Streams of one priority may share a hardware queue, which would hide a missing wait.
        self.stream = torch.cuda.Stream(self.device, priority=-1)
        self.test: str | None = None
        self._poisoning = Poisoning()
        self._launch_time = 0.0  # that the host spent in the last ordinary call
        self._patience = 1
        self._outlasted_delay = False
        self._broken = False

    def bind(self, buffer: Buffer, arrays: str) -> Any:
        if self._broken:
            raise UsageError(
                "an earlier kernel's CUDA error has left this process without a GPU; "
                "`arena run` and `pytest -n 1` go on in a new process"
            )
        if not has_strides(arrays):
            return find(arrays).on_gpu(buffer, torch.empty(0, device=self.device), None)
        with torch.cuda.stream(self.stream):
            mirror = buffer.handle = buffer.handle or Mirror(buffer, self.device)
            mirror.array = find(arrays).on_gpu(buffer, mirror.memory, mirror.array)
        return mirror.array

    def stream_tests(self) -> Iterator[tuple[Swap, str]]:
        for test in (_LATE_INPUTS, _SLOW_OTHERS):
            yield Swap(self, test=test), test
            # On a busy host the delay may be over before the kernel launches. That showed nothing.
            if self._outlasted_delay:
                yield Swap(self, test=test, _patience=16), test

    def run(self, call: Callable[[], Any], buffers: Sequence[Buffer], arrays: str) -> Any:
        kind = find(arrays)
        mirrors = [buffer.handle for buffer in buffers if buffer.handle]
        delay = min((0.002 + 3 * self._launch_time) * self._patience, 0.05)
        others = streams.slowed(self.stream, delay) if self.test is _SLOW_OTHERS else nullcontext()
        # Poisoning waits for the stream, and so for the inputs.
        self._poisoning.is_on = self.test is not _LATE_INPUTS
        try:
            with torch.cuda.device(self.device), torch.cuda.stream(self.stream):
                start = time.perf_counter()
                self._upload(mirrors, delay)
                with (
                    kind.mode_for(buffers),
                    kind.on_stream(self.stream, poison=self._poisoning.is_on),
                    pinned(),
                    self._poisoning.everywhere(),
                    others,
                ):
                    result = self._timed(call)
                kind.wait(result)
                if self.test:
                    with kind.on_stream(self.stream, poison=False):
                        result = streams.as_of_now(result)
                    self._outlasted_delay = time.perf_counter() - start > delay
                else:
                    torch.cuda.synchronize()
                for mirror in mirrors:
                    mirror.host.copy_(mirror.copied)
                torch.cuda.synchronize()
        except Exception:
            self.is_broken()  # it also waits for what was launched
            raise
        return result

    def _upload(self, mirrors: list[Mirror], delay: float) -> None:
        if self.test is not _LATE_INPUTS:
            for mirror in mirrors:
                mirror.copied.copy_(mirror.host)
            return
        staged = [mirror.host.to(self.device) for mirror in mirrors]
        for mirror in mirrors:
            mirror.copied.zero_()  # not poison: an index that is read early must stay in range
        self.stream.synchronize()
        streams.hold_up(delay)
        for mirror, contents in zip(mirrors, staged, strict=True):
            mirror.copied.copy_(contents)

    def _timed(self, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        if not self.test:
            self._launch_time = time.perf_counter() - start
        return result

    def time(self, call: Callable[[], Any]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        with unpinned(), torch.overrides._pop_mode_temporarily():
            start.record()
            wait_for(call())
            end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1000

    def is_broken(self) -> bool:
        self._broken = True
        with suppress(RuntimeError):
            torch.cuda.synchronize(self.device)
            self._broken = False
        return self._broken

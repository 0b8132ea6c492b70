"""Hold streams up, so that a missing wait between two of them loses its race every time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from ..arrays import kind_of
from .swap import Swap

_CYCLES_PER_SECOND = 2e9
_MOST_DELAYS = 16  # in one call


def hold_up(seconds: float) -> None:
    """Queue a kernel that does nothing for this long on the current stream."""
    torch.cuda._sleep(int(seconds * _CYCLES_PER_SECOND))


def as_of_now(result: Any) -> Any:
    """Copies of the returned arrays, taken in the order of the current stream."""
    if isinstance(result, tuple | list):
        return [as_of_now(part) for part in result]
    kind = kind_of(result)
    return result.clone() if kind == "torch" else result.copy() if kind == "cupy" else result


@contextmanager
def slowed(own: Any, seconds: float) -> Iterator[None]:
    """A context in which any stream but `own` is held up whenever torch or CuPy turns to it."""
    set_stream, default = torch.cuda.set_stream, torch.cuda.default_stream(own.device)
    delays = 0

    def slow(stream: Any) -> None:
        nonlocal delays
        if stream is None or delays == _MOST_DELAYS or torch.cuda.is_current_stream_capturing():
            return
        if hasattr(stream, "ptr"):  # CuPy's
            stream = torch.cuda.ExternalStream(stream.ptr, own.device) if stream.ptr else default
        if stream.cuda_stream != own.cuda_stream:
            delays, current = delays + 1, torch.cuda.current_stream()
            set_stream(stream)
            hold_up(seconds)
            set_stream(current)

    def then_slow(owner: Any, *names: str, of: Any = None) -> Swap:
        def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                result = function(*args, **kwargs)
                slow(of or (args[0] if args else kwargs.get("stream")))
                return result

            return call

        return Swap(owner, **{name: wrap(getattr(owner, name)) for name in names})

    with ExitStack() as stack:
        stack.enter_context(then_slow(torch.cuda, "set_stream"))
        stack.enter_context(then_slow(torch.cuda, "synchronize", of=default))
        stack.enter_context(then_slow(torch.cuda.Stream, "wait_event", "synchronize"))
        if cupy := sys.modules.get("cupy"):
            stack.enter_context(then_slow(cupy.cuda.Stream, "__enter__", "use", "wait_event"))
            stack.enter_context(then_slow(cupy.cuda.Stream, "synchronize"))
        slow(default)
        yield

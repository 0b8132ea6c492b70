"""`assert_close` beside numpy.testing and torch.testing.

Each library gets its own kind of array over the same memory, the same tolerances and its default
threads.
"""

import contextlib
import gc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch

import arena
from arena.arrays import to_numpy
from arena.compare import scratch
from arena.compare.closeness import default_tolerances

from .table import Row, Wanted, best_of, peak_bytes

DTYPES = ("float32", "float16", "bfloat16")
OUTCOMES = ("passing", "one wrong", "all wrong")
LAYOUTS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "dense": lambda x: x,
    "transposed": lambda x: x.view(1024, -1).T,
    "stepped": lambda x: x.repeat_interleave(2)[::2],
}


def tensors(size: int, dtype: str, outcome: str, device: str = "cpu") -> list[torch.Tensor]:
    """Normal data. In a passing pair two elements in three are one step apart."""
    torch.manual_seed(0)
    expected = torch.randn(size, device=device).to(getattr(torch, dtype))
    if outcome == "all wrong":
        return [expected + torch.rand_like(expected) + 0.5, expected]
    bits = expected.view(torch.int32 if dtype == "float32" else torch.int16)
    actual = (bits + torch.randint_like(bits, -1, 2) * (expected != 0)).view(expected.dtype)
    if outcome == "one wrong":
        actual[size // 3] += 1
    return [actual, expected]


def checked(
    check: Callable[..., None], pair: list[Any], outcome: str, with_text: bool = True
) -> Callable[[], None]:
    """The call to time. It makes sure of the verdict. Arena words a failure only when asked."""

    def call() -> None:
        try:
            check(*pair)
        except AssertionError as error:
            if outcome == "passing":
                raise
            assert not with_text or str(error)
        else:
            assert outcome == "passing", f"{check} passed a wrong pair"

    return call


def race(
    work: str,
    pair: list[torch.Tensor],
    dtype: str,
    outcome: str,
    goal: float | None,
    with_text: bool = True,
) -> Row:
    arrays = [to_numpy(tensor) for tensor in pair]
    rtol, atol = default_tolerances(dtype, dtype)
    by_numpy = partial(np.testing.assert_allclose, rtol=rtol, atol=atol)
    size = arrays[0].size
    repeats, calls = (10, 20) if size < 100 else (5, 1) if size < 2**22 else (1, 1)
    runners = {
        "Arena": checked(arena.assert_close, arrays, outcome, with_text),
        "torch.testing": checked(torch.testing.assert_close, pair, outcome),
    }
    with contextlib.suppress(TypeError):  # some versions of NumPy refuse bfloat16
        (call := checked(by_numpy, arrays, outcome))()
        runners["numpy.testing"] = call
    # They take turns, so that a busy spell slows all of them.
    rounds = [[best_of(call, repeats, calls=calls) for call in runners.values()] for _ in range(4)]
    peers = dict(zip(runners, map(min, zip(*rounds, strict=True)), strict=True))
    ours = peers.pop("Arena")
    against = min(peers, key=peers.__getitem__)
    return Row(work, against, ours, peers[against], "s", goal)


def large_rows(wanted: Wanted) -> Iterator[Row]:
    for power, dtype, outcome, layout in product((20, 25), DTYPES, OUTCOMES, LAYOUTS):
        work = f"Compare 2^{power} {dtype}, {outcome}, {layout}"
        if not wanted(work):
            continue
        pair = [LAYOUTS[layout](tensor) for tensor in tensors(2**power, dtype, outcome)]
        yield (row := race(work, pair, dtype, outcome, 1 / 10))
        arrays = [to_numpy(tensor) for tensor in pair]
        if layout == "dense" and outcome == "passing":
            bits = [array.view(np.int32) for array in arrays]
            reading = best_of(lambda bits=bits: [array.max() for array in bits], 10)
            yield Row(work, "reading both arrays", row.ours, reading)
        if power == 25 and layout == "stepped":
            extra = _traced_peak(checked(arena.assert_close, arrays, outcome))
            yield Row(f"{work}: extra memory", "16 MiB", extra, 2**24, "B", 1)


def _traced_peak(call: Callable[[], None]) -> int:
    scratch._idle.clear()  # buffers kept from earlier calls count too
    return peak_bytes(call)


def small_rows(wanted: Wanted) -> Iterator[Row]:
    for dtype, outcome in product(DTYPES, OUTCOMES):
        if wanted(work := f"Compare 24 {dtype}, {outcome}"):
            pair = [tensor.view(2, 3, 4) for tensor in tensors(24, dtype, outcome)]
            yield race(work, pair, dtype, outcome, 1 / 4, with_text=False)
            if outcome != "passing":
                yield race(f"{work}, and word the report", pair, dtype, outcome, None)


def gpu_rows(wanted: Wanted) -> Iterator[Row]:
    for dtype, outcome in product(DTYPES, OUTCOMES):
        if not wanted(work := f"Compare 2^28 {dtype} on a GPU, {outcome}"):
            continue
        pair = tensors(2**28, dtype, outcome, "cuda")
        times, extras = [], []
        for check in (arena.assert_close, torch.testing.assert_close):
            gc.collect()  # a caught failure may still hold the tensors of the last row
            torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated()
            times.append(best_of(checked(check, pair, outcome)))  # a verdict waits for the GPU
            extras.append(torch.cuda.max_memory_allocated() - held)
        yield Row(work, "torch.testing", *times, "s", 1 / 3)
        yield Row(f"{work}: extra memory", "torch.testing", *extras, "B", 1 / 4)


def rows(wanted: Wanted) -> Iterator[Row]:
    yield from large_rows(wanted)
    yield from small_rows(wanted)
    if torch.cuda.is_available():
        yield from gpu_rows(wanted)

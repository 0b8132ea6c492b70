"""Loads and stores by address, kept inside the memory that a launch was given.

Guard bands are part of that memory. Beyond them an access would damage this process.
"""

import numpy as np
from triton._C.libtriton import interpreter

from ...engine.fault import Fault


class Memory:
    def __init__(self, regions: list[tuple[int, int]]) -> None:
        self.regions = regions  # start and end of each storage
        self.is_known = True  # until the kernel makes a pointer from an integer

    def load(
        self, addresses: np.ndarray, mask: np.ndarray, fill: np.ndarray, dtype: np.dtype
    ) -> np.ndarray:
        outside = self._outside(addresses, mask, dtype.itemsize)
        if outside is not None:
            # As in a guard band: a fault only if the result depends on it.
            poison = np.full(dtype.itemsize, 0x7F if dtype.itemsize == 1 else 0xFF, np.uint8)
            mask, fill = mask & ~outside, np.where(outside, poison.view(dtype), fill)
        return interpreter.load(addresses, mask, fill, dtype)

    def store(self, addresses: np.ndarray, mask: np.ndarray, values: np.ndarray) -> None:
        self.check_write(addresses, mask, values.itemsize)
        interpreter.store(addresses, values, mask)

    def check_write(self, addresses: np.ndarray, mask: np.ndarray, size: int) -> None:
        outside = self._outside(addresses, mask, size)
        if outside is not None:
            count = int(outside.sum())
            raise Fault(
                "stray write",
                f"The kernel wrote {count} element{'s' * (count > 1)} outside all of its tensors.",
            )

    def _outside(self, addresses: np.ndarray, mask: np.ndarray, size: int) -> np.ndarray | None:
        used = addresses[mask]
        if not used.size or not self.is_known:
            return None
        low, high = int(used.min()), int(used.max()) + size
        if any(start <= low and high <= end for start, end in self.regions):
            return None
        outside = mask.copy()
        for start, end in self.regions:
            outside &= (addresses < start) | (addresses + size > end)
        return outside if outside.any() else None

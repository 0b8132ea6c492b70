"""What the convolutions share. Images are NCHW, and pairs are (vertical, horizontal)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import arena

from ._models import _Layer

Pair = tuple[int, int]

# h and w count the positions of the filter at stride 1, so that it always fits.
IMAGE = "h+{dilations[0]}*(kh-1)-2*{paddings[0]} w+{dilations[1]}*(kw-1)-2*{paddings[1]}"


class _Convolution(_Layer):
    strides: Pair = (1, 1)
    paddings: Pair = (0, 0)
    dilations: Pair = (1, 1)

    dtypes = ("float32", "float16")
    sizes = {
        "n": arena.Size(default=2),
        "c": arena.Size(min=1, default=3, realistic=64),
        "o": arena.Size(min=1, default=2),
        "h": arena.Size(min=1, default=6, realistic=56),
        "w": arena.Size(min=1, default=7, realistic=56),
        "kh": arena.Size(min=1, max=7, default=3),
        "kw": arena.Size(min=1, max=7, default=3),
    }

    def convolve(
        self, x: np.ndarray, filters: np.ndarray, bias: np.ndarray, groups: int
    ) -> np.ndarray:
        arena.assume(min(x.shape[2:]) > 0)
        (sh, sw), (ph, pw), (dh, dw) = self.strides, self.paddings, self.dilations
        n, (outputs, c, kh, kw) = len(x), filters.shape
        x = np.pad(x.reshape(n, groups, c, *x.shape[2:]), [(0, 0)] * 3 + [(ph, ph), (pw, pw)])
        span = dh * (kh - 1) + 1, dw * (kw - 1) + 1
        windows = sliding_window_view(x, span, (3, 4))
        out = np.einsum(
            "ngchwij,gocij->ngohw",
            windows[..., ::sh, ::sw, ::dh, ::dw],
            filters.reshape(groups, outputs // groups, c, kh, kw),
        )
        return out.reshape(n, outputs, *out.shape[3:]) + bias[:, None, None]

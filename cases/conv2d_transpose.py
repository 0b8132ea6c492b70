"""The transposed convolution: each pixel of Input adds a copy of Filter to the output."""

from typing import Any

import numpy as np

import arena

from ._convolution import Pair, _Convolution


class Conv2dTranspose(_Convolution):
    output_padding: Pair = (0, 0)
    groups: int = 1

    op = "conv2d_transpose"
    points = [
        {"strides": (2, 2), "paddings": (1, 1)},
        {
            "strides": (3, 1),
            "paddings": (0, 1),
            "dilations": (1, 2),
            "output_padding": (2, 1),
            "groups": 2,
        },
    ]
    inputs = {"Input": "n {groups}*c h w", "Filter": "{groups}*c o kh kw", "Bias": "{groups}*o"}

    def baseline(self, x: np.ndarray, filters: np.ndarray, bias: np.ndarray) -> np.ndarray:
        (sh, sw), (ph, pw), (dh, dw) = self.strides, self.paddings, self.dilations
        (n, channels, h, w), (_, o, kh, kw), g = x.shape, filters.shape, self.groups
        height = (h - 1) * sh + (kh - 1) * dh + 1 + self.output_padding[0]
        width = (w - 1) * sw + (kw - 1) * dw + 1 + self.output_padding[1]
        arena.assume(height > 2 * ph and width > 2 * pw)
        x, filters = x.reshape(n, g, channels // g, h, w), filters.reshape(g, -1, o, kh, kw)
        copies = np.einsum("ngchw,gcoij->ngohwij", x, filters).reshape(n, g * o, h, w, kh, kw)
        y, z, i, j = np.ogrid[:h, :w, :kh, :kw]
        out = np.zeros((n, g * o, height, width))
        pixels: Any = np.s_[:, :, y * sh + i * dh, z * sw + j * dw]
        np.add.at(out, pixels, copies)
        return out[..., ph : height - ph, pw : width - pw] + bias[:, None, None]

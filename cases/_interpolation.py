"""What the operators that resize NCHW images share."""

import arena

from ._models import _Layer


class _Interpolation(_Layer):
    out_size: tuple[int, int]
    align_corners: bool

    # Source positions are exact in float32 at these sizes, however a kernel computes them.
    points = [
        {"out_size": (4, 16), "align_corners": False},
        {"out_size": (17, 5), "align_corners": True},
    ]
    dtypes = ("float32", "float16")
    inputs = {"X": "n c h w"}
    sizes = {"h": arena.Size(min=1, realistic=224), "w": arena.Size(min=1, realistic=224)}

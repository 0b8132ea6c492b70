"""Each row of X in int8, with the scale that takes its largest size (1e-10 at least) to 127."""

import numpy as np

import arena

from ._models import _Layer


class DynamicQuantizeInt8(_Layer):
    inputs = {"X": arena.Input("m n", finite=True)}
    outputs = ("Out", "Scale")
    out_dtype = ("int8", "float32")
    sizes = {"m": arena.Size(realistic=512), "n": arena.Size(realistic=4096)}

    def baseline(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale = np.abs(x).max(-1, initial=1e-10) / 127
        return np.rint(x / scale[:, None]).astype(np.int8), scale

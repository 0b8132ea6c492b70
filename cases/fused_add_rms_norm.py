"""The RMS norm of X + Residual, and that sum. The norm reads the sum before it is rounded."""

import numpy as np

import arena

from ._models import _Layer, over_rms


class FusedAddRmsNorm(_Layer):
    epsilon: float = arena.sweep(1e-6, 1e-2)

    inputs = {"X": "*batch n", "Residual": "*batch n", "Scale": "n"}
    outputs = ("Out", "Sum")
    sizes = {"n": arena.Size(min=1, realistic=4096)}

    def baseline(
        self, x: np.ndarray, residual: np.ndarray, scale: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        total = x + residual
        return over_rms(total, self.epsilon) * scale, total

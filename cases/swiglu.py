"""Gate * sigmoid(Gate) * Up."""

import numpy as np

from ._gated import _Gated


class Swiglu(_Gated):
    def baseline(self, gate: np.ndarray, up: np.ndarray) -> np.ndarray:
        # 1 / (1 + exp(-gate)) would overflow, which leaves very negative gates unjudged.
        return gate * np.exp(-np.logaddexp(0, -gate)) * up

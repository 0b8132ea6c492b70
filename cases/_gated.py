"""What the gated linear units share."""

import arena

from ._models import _Layer


class _Gated(_Layer):
    inputs = {"Gate": "*batch n", "Up": "*batch n"}
    sizes = {"n": arena.Size(realistic=14336)}

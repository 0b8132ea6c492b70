import numpy as np
import pytest
import torch
from rms_norm import RmsNorm

import arena

OPTIONS = {
    "inputs": {"x": "m n"},
    "sizes": {"m": range(1, 20), "n": range(1, 4097)},
    "effort": "quick",
    "place": "cuda" if torch.cuda.is_available() else "cuda-sim",
}


def baseline(x):
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + 1e-5)


def test_forward_and_backward():
    arena.check_grad(RmsNorm, baseline, dtypes=["float32", "bfloat16"], **OPTIONS)


def test_a_backward_that_takes_the_scale_for_a_constant_fails():
    def backward(x, dy):
        return dy * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5)

    with pytest.raises(arena.PrecisionError):
        arena.check_grad(backward, baseline, **OPTIONS)

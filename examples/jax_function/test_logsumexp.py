import jax
import jax.numpy as jnp
import numpy as np
import pytest

import arena

OPTIONS = {"inputs": {"x": "m n"}, "arrays": "jax"}


@jax.jit
def logsumexp(x):
    wide = x.astype(jnp.float32)
    peak = wide.max(-1, keepdims=True)
    return (jnp.log(jnp.exp(wide - peak).sum(-1)) + peak[:, 0]).astype(x.dtype)


def baseline(x):
    peak = x.max(-1, keepdims=True)
    return np.log(np.exp(x - peak).sum(-1)) + peak[:, 0]


def test_logsumexp():
    arena.check(logsumexp, baseline, dtypes=["float32", "bfloat16"], **OPTIONS)


def test_without_the_peak_it_overflows():
    with pytest.raises(arena.PrecisionError):
        arena.check(jax.jit(lambda x: jnp.log(jnp.exp(x).sum(-1))), baseline, **OPTIONS)

"""Elementary functions that Triton's language lacks, accurate in float32 and true to NaN."""

import triton
import triton.language as tl

GELU_CUBIC = tl.constexpr(0.044715)
GELU_SLOPE = tl.constexpr(1.5957691216057308)  # 2 sqrt(2 / pi)


@triton.jit
def identity(x: tl.tensor) -> tl.tensor:
    return x


@triton.jit
def widened(x: tl.tensor) -> tl.tensor:
    if x.dtype == tl.float16 or x.dtype == tl.bfloat16:
        x = x.to(tl.float32)
    return x


@triton.jit
def rectified(x: tl.tensor) -> tl.tensor:
    # tl.maximum(x, 0) would turn NaN into 0.
    return tl.where(x < 0, 0.0, x)


@triton.jit
def clamp(x: tl.tensor, low: tl.tensor, high: tl.tensor) -> tl.tensor:
    return tl.where(x < low, low, tl.where(x > high, high, x))


@triton.jit
def expm1(x: tl.tensor) -> tl.tensor:
    # exp(x) - 1 cancels near 0, where Taylor's series converges quickly.
    series = 1 + x * (1 / 11)
    for n in tl.static_range(10, 1, -1):
        series = 1 + x * (1 / n) * series
    return tl.where(tl.abs(x) < 1, x * series, tl.exp(x) - 1)


@triton.jit
def log1p(x: tl.tensor) -> tl.tensor:
    # The quotient makes up for what 1 + x rounds away.
    rounded = 1 + x
    kept = rounded - 1
    return tl.where(kept == 0, x, tl.log(rounded) * tl.where(kept == x, 1.0, x / kept))


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    # 2 sigmoid(2 x) - 1 would lose every digit near 0.
    decay = expm1(-2 * tl.abs(x))
    return tl.where(x < 0, decay, -decay) / (decay + 2)


@triton.jit
def logistic(x: tl.tensor) -> tl.tensor:
    small = tl.exp(-tl.abs(x))
    return tl.where(x < 0, small, 1.0) / (1 + small)


@triton.jit
def soft_plus(x: tl.tensor) -> tl.tensor:
    return rectified(x) + log1p(tl.exp(-tl.abs(x)))


@triton.jit
def normal_cdf(x: tl.tensor) -> tl.tensor:
    return 0.5 + 0.5 * tl.erf(x * 0.7071067811865476)


@triton.jit
def gelu_tanh_gate(x: tl.tensor) -> tl.tensor:
    return logistic(x * GELU_SLOPE * (1 + x * x * GELU_CUBIC))

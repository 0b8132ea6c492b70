"""The subjects that Arena rejects, and why. All others pass. See docs/library-errors.md."""

import re
from typing import Any, NamedTuple

from arena import Size

FINITE = {"requires": "finite"}
NONEMPTY = {"requires": "nonempty"}
NARROW = {"compute": "storage"}
SINGLE = {"compute": "float32"}


class Finding(NamedTuple):
    names: str  # a regular expression for whole names
    kind: str
    what: str
    aside: dict[str, Any] | None = None  # keywords under which the subject must pass


def within(low: float, high: float) -> dict[str, Any]:
    return {"requires": {"range": (low, high)}}


def error(names: str, what: str, aside: dict[str, Any] | None = None) -> Finding:
    return Finding(names, "error", what, aside)


def convention(names: str, what: str, aside: dict[str, Any] | None = None) -> Finding:
    return Finding(names, "convention", what, aside)


def narrow(library: str, operators: str, dtypes: str = "b?float16", **more: Any) -> Finding:
    names = f"{library}/({'|'.join(operators.split())})/{dtypes}"
    return convention(names, "intermediates are rounded to the storage dtype", NARROW | more)


# The first that matches counts.
FINDINGS = [
    error("torch/(causal_)?attention/float(32|64)", "a NaN becomes 0", FINITE),
    error("torch/(causal_)?attention/b?float16", "a NaN becomes 0", FINITE | NARROW),
    error("torch/erf/b?float16", "small arguments are lost", within(0.5, 1e4)),
    error("torch/ndtr/.*", "the lower tail is lost", within(-1, 1e4) | NARROW),
    error(
        "torch/(normalize|cosine_similarity)/float16",
        "eps is rounded to 0",
        within(0.01, 4) | NARROW,
    ),
    error("torch/floor_divide/b?float16", "off by one", NARROW),
    error("torch/instance_norm/.*", "raises on an empty batch", NONEMPTY | NARROW),
    error(
        "jax/.*attention/bfloat16",
        "does not compile for some axes of length 1",
        NARROW | {"sizes": {name: Size(min=2) for name in "hmnd"}},
    ),
    error("onnx/causal_attention/float16", "the mask is finite", within(-8, 8) | NARROW),
    error("onnx/log_softmax/float64", "a NaN becomes 46.05", FINITE),
    error(
        "onnx/cross_entropy/float64",
        "the same, in its LogSoftmax",
        {"requires": ["nonempty", "finite"]},
    ),
    error("onnx/softshrink/float64", "computed in float32", FINITE | SINGLE),
    error("onnx/sum/int64", "rounded above 2^53"),
    error("onnx/max_pool/float32", "-inf and NaN become the lowest float", FINITE),
    error("onnx/max/float.*", "a NaN is dropped unless it is first", FINITE),
    error("onnx/sign/float16", "the sign of NaN is 0", FINITE),
    error("onnx/(sigmoid|silu)/.*", "the lower tail is noise", within(-1, 1e4)),
    error("jax/(log1p|atanh)/float64", "126 ULP off at log1p(-0.414)", within(-0.25, 0.25)),
    convention("torch/sign/b?float.*", "the sign of NaN is 0", FINITE),
    convention(
        "torch/bce_with_logits/.*",
        "another formula, which cancels for negative logits",
        within(0, 1e4) | NARROW,
    ),
    convention(
        "torch/cdist/.*", "a product of matrices beyond 25 rows", {"requires": {"max_length": 25}}
    ),
    convention(
        "torch/median/float(32|64)",
        "refuses an empty batch; inf becomes NaN",
        {"requires": ["nonempty", "finite"]},
    ),
    convention("onnx/cross_entropy/.*", "refuses an empty batch", NONEMPTY | NARROW),
    convention("onnx/(argmax|max_pool|softshrink)/float.*", "comparisons ignore a NaN", FINITE),
    convention("onnx/s?elu/.*", "exp(x) - 1, as specified", within(0, 1e4)),
    convention("jax/standardise/.*", "a one-pass variance, as documented"),
    convention("jax/bilinear/.*", "an infinity spreads, through zero weights", FINITE | NARROW),
    convention("torch/softplus/float64", "linear above 20, as documented", within(-1e4, 20)),
    convention(
        "onnx/(gelu_tanh|(layer|rms|batch)_norm|.*attention)/float64",
        "constants are float32",
        SINGLE,
    ),
    convention("jax/.*attention/float64", "the softmax is in float32", SINGLE),
    narrow("jax", "expm1 elu", "float16"),
    narrow("torch", "prod", accumulate="storage"),
    narrow("torch", "embedding_bag", "bfloat16", accumulate="storage"),
    narrow("jax", "cumsum cumprod scatter_add", accumulate="storage"),
    narrow(
        "jax",
        "exp2 log2 asin acos asinh acosh atanh sinc i0 logit "
        "leaky_relu sigmoid log_sigmoid silu softplus",
    ),
    narrow(
        "jax",
        "softsign mish selu gelu gelu_tanh hardsigmoid hardswish "
        "floor_divide logaddexp hypot xlogy",
    ),
    narrow(
        "jax",
        "logsumexp l2_norm std logcumsumexp softmax column_softmax log_softmax",
    ),
    narrow(
        "torch",
        "rsqrt logit softsign xlogy mse_loss cross_entropy logsumexp "
        "column_softmax log_softmax normalize cosine_similarity batch_norm masked_attention",
    ),
    narrow("torch", "huber_loss", "bfloat16"),
    narrow("onnx", "attention causal_attention masked_attention"),
]


def finding_for(name: str) -> Finding | None:
    return next((found for found in FINDINGS if re.fullmatch(found.names, name)), None)

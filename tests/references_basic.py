"""torch's own version of each elementwise, reducing and moving operator in the catalogue."""

import torch
import torch.nn.functional as F


def lined_up(function):
    def reference(x, y, *, axis, act_type=None):
        while axis != -1 and y.ndim < x.ndim - axis:
            y = y.unsqueeze(-1)
        return getattr(torch, act_type)(function(x, y)) if act_type else function(x, y)

    return reference


def over_axes(function):
    return lambda x, *, axes, keepdims: function(x, axes, keepdim=keepdims)


def gradient_of(forward):
    def reference(x, *rest):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(forward(x), x, rest[-1])[0]

    return reference


def mean(x):
    return x.mean().reshape(1)


def tanh_grad(x, out, out_grad):
    # The middle of the two right answers, from the rounded result and from x.
    return (torch.ops.aten.tanh_backward(out_grad, out) + gradient_of(torch.tanh)(x, out_grad)) / 2


def dropout(x, *, dropout_prob, dropout_implementation):
    if dropout_implementation == "upscale_in_train":
        return F.dropout(x, dropout_prob, training=False)
    return x * (1 - torch.tensor(dropout_prob, dtype=torch.float32))


def scale(x, *, scale, bias, bias_after_scale):
    return torch.add(bias if bias_after_scale else bias * scale, x, alpha=scale)


def product(x, *, axes, keepdims):
    for axis in axes:
        x = x.prod(axis, keepdim=True)
    return x if keepdims else x.squeeze(axes)


def cumsum(x, *, axis, exclusive, reverse):
    sums = x.flip(axis).cumsum(axis).flip(axis) if reverse else x.cumsum(axis)
    return sums - x if exclusive else sums


def top_k(x, *, k, axis, largest):
    # torch.topk leaves the order of ties open.
    order = x.argsort(dim=axis, descending=largest, stable=True)
    return x.topk(k, axis, largest).values, order.narrow(axis, 0, k)


def sliced(x, *, axes, starts, ends, steps):
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        x = x.index_select(axis, torch.tensor(range(x.shape[axis])[slice(*bounds)]).long())
    return x


def pad(x, *, paddings, mode, pad_value):
    images, mode = x.reshape(-1, *x.shape[-2:]), mode.replace("edge", "replicate")
    padded = F.pad(images, paddings[2:] + paddings[:2], mode, pad_value or None)
    return padded.reshape(*x.shape[:-2], *padded.shape[-2:])


def embedding(w, ids, *, padding_idx):
    table = w if padding_idx == -1 else w.index_fill(0, torch.tensor(padding_idx), 0)
    return F.embedding(ids, table)


SAME_NAME = """
    abs ceil cos erf exp expm1 floor log log1p logical_and logical_not logical_or logical_xor
    reciprocal relu round rsqrt sigmoid sign sin sqrt square tanh tril triu where
"""
ARITHMETIC = {
    "add": torch.add,
    "div": torch.div,
    "floordiv": torch.floor_divide,
    "max": torch.maximum,
    "min": torch.minimum,
    "mod": torch.remainder,
    "mul": torch.mul,
    "pow": torch.pow,
    "sub": torch.sub,
}
REFERENCES = {
    **{op: getattr(torch, op) for op in SAME_NAME.split()},
    **{f"elementwise_{name}": lined_up(function) for name, function in ARITHMETIC.items()},
    **{
        f"fusion_elementwise_{name}_activation": lined_up(ARITHMETIC[name])
        for name in ("add", "div", "max", "mul")
    },
    "argmax": lambda x, *, axis, keepdims: x.argmax(axis, keepdims),
    "argmin": lambda x, *, axis, keepdims: x.argmin(axis, keepdims),
    "argsort": lambda x, *, axis, descending: x.sort(dim=axis, descending=descending, stable=True),
    "cast": lambda x, *, to: x.to(getattr(torch, to)) if to in ("int32", "bool") else x,
    "clip": torch.clamp,
    "concat": torch.cat,
    "cumsum": cumsum,
    "dropout": dropout,
    "elu": F.elu,
    "embedding": embedding,
    "equal": torch.eq,
    "expand": lambda x, *, expand_times: x.repeat(expand_times),
    "flip": lambda x, *, axes: x.flip(axes),
    "gather": lambda x, index, *, axis: x.index_select(axis, index),
    "gelu": lambda x, *, approximate: F.gelu(x, approximate="tanh" if approximate else "none"),
    "greater_equal": torch.ge,
    "greater_than": torch.gt,
    "hard_sigmoid": lambda x, *, slope, offset: F.hardsigmoid(6 * (slope * x + offset) - 3),
    "hard_swish": F.hardswish,
    "leaky_relu": lambda x, *, alpha: F.leaky_relu(x, alpha),
    "less_equal": torch.le,
    "less_than": torch.lt,
    "log_sigmoid": F.logsigmoid,
    "logsumexp": over_axes(torch.logsumexp),
    "mean": mean,
    "mean_grad": gradient_of(mean),
    "mish": F.mish,
    "not_equal": torch.ne,
    "one_hot": lambda x, *, depth, to: F.one_hot(x.long(), depth),
    "p_norm": lambda x, *, axes, keepdims, p: torch.linalg.vector_norm(x, p, axes, keepdims),
    "pad": pad,
    "prelu": F.prelu,
    "reduce_all": over_axes(torch.all),
    "reduce_any": over_axes(torch.any),
    "reduce_max": over_axes(torch.amax),
    "reduce_mean": over_axes(torch.mean),
    "reduce_min": over_axes(torch.amin),
    "reduce_prod": product,
    "reduce_sum": over_axes(torch.sum),
    "relu6": F.relu6,
    "relu_grad": gradient_of(torch.relu),
    "roll": lambda x, *, shift, axis: x.roll(shift, axis),
    "scale": scale,
    "scatter_add": lambda x, index, updates: x.index_add(0, index, updates),
    "silu": F.silu,
    "slice": sliced,
    "softplus": lambda x, *, beta: F.softplus(x, beta, threshold=40),
    "softsign": F.softsign,
    "split": lambda x, *, axis, num, sections: (
        x.chunk(num, axis) if num else x.split(sections, axis)
    ),
    "square_grad": gradient_of(torch.square),
    "stack": torch.stack,
    "tanh_grad": tanh_grad,
    "top_k": top_k,
    "transpose": lambda x, *, perm: x.permute(perm),
}

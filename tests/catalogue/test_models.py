"""The cases for layers and quantised operators fail realistic bugs, and pass torch's kernels."""

import numpy as np
import pytest
import torch
from bundled_cases import cases_of, check_points
from references_models import REFERENCES

import arena
from arena.ops.cpu import attention, convolution, normalisation, quantised, softmax


def run(op, function, **options):
    [case] = cases_of(op)
    check_points(op, function, case.all_points(), **options)


def softmax_without_its_maximum(x, *, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def logarithm_of_a_softmax_that_underflows(x, *, axis):
    return np.log(softmax.softmax(x, axis=axis))


def variance_in_one_pass(x, scale, bias, *, epsilon):
    mean = x.mean(-1, keepdims=True)
    variance = np.maximum((x * x).mean(-1, keepdims=True) - mean * mean, 0)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def epsilon_built_in(x, scale, *, epsilon):
    return normalisation.rms_norm(x, scale, epsilon=1e-6)


def operands_cut_to_tf32(x, y, *, transpose_x, transpose_y):
    x, y = ((a.view(np.int32) & -(2**13)).view(np.float32) for a in (x, y))
    return (x.mT if transpose_x else x) @ (y.mT if transpose_y else y)


def filter_mirrored(x, filters, bias, **attrs):
    return convolution.conv2d(x, filters[..., ::-1], bias, **attrs)


def maximum_that_starts_at_zero(x, **attrs):
    out = convolution.pool2d(x, **attrs)
    return np.maximum(out, 0) if attrs["pooling_type"] == "max" else out


def padding_always_counted(x, *, exclusive, **attrs):
    return convolution.pool2d(x, exclusive=False, **attrs)


def causal_mask_from_the_first_key(q, k, v, *, scale, causal):
    seen = slice(q.shape[2] if causal else None)
    return attention.attention(q, k[:, :, seen], v[:, :, seen], scale=scale, causal=causal)


def key_heads_taken_in_turn(q, k, v, **attrs):
    heads = np.arange(q.shape[1]) % k.shape[1]
    return attention.attention(q, k[:, heads], v[:, heads], **attrs)


def last_two_sequences_joined(q, k, v, starts, **attrs):
    return attention.varlen_attention(q, k, v, np.r_[0, starts[1:-2], starts[-1]], **attrs)


def last_page_read_whole(q, k, v, pages, lengths, *, scale):
    return attention.paged_attention(q, k, v, pages, lengths + -lengths % k.shape[1], scale=scale)


def only_negative_labels_ignored(logits, labels, *, ignore_index, label_smoothing):
    labels = np.where(labels >= logits.shape[1], -100, labels)
    return softmax.cross_entropy(logits, labels, ignore_index=-100, label_smoothing=label_smoothing)


def one_expert_twice_on_a_tie(logits, **attrs):
    weights, experts = softmax.moe_route(logits, **attrs)
    chosen = np.take_along_axis(logits, experts, 1)
    return weights, (logits[:, None] == chosen[..., None]).argmax(-1)


def halves_rounded_up(x, scale, zero_point, *, axis):
    scale, zero_point = (v[:, None] if axis == 0 else v for v in (scale, zero_point))
    return np.clip(np.floor(x / scale + 0.5) + zero_point, -128, 127).astype(np.int8)


def overflow_not_saturated(x, scale, *, axis, to):
    return (x / (scale[:, None] if axis == 0 else scale)).astype(to)


def difference_taken_in_int8(x, scale, zero_point, *, axis, to):
    wrapped = x - (zero_point[:, None] if axis == 0 else zero_point)
    return quantised.dequantize_int8(wrapped, scale, zero_point * 0, axis=axis, to=to)


def integers_summed_in_float32(x, y):
    return (x.astype(np.float32) @ y.astype(np.float32)).astype(np.int32)


def high_bits_first(x, w, scales, zeros, *, group_size):
    return quantised.int4_matmul(x, w << 4 | w >> 4, scales, zeros, group_size=group_size)


BUGS = [
    ("softmax", softmax_without_its_maximum),
    ("log_softmax", logarithm_of_a_softmax_that_underflows),
    ("layer_norm", variance_in_one_pass),
    ("rms_norm", epsilon_built_in),
    ("matmul", operands_cut_to_tf32),
    ("conv2d", filter_mirrored),
    ("pool2d", maximum_that_starts_at_zero),
    ("pool2d", padding_always_counted),
    ("attention", causal_mask_from_the_first_key),
    ("attention", key_heads_taken_in_turn),
    ("varlen_attention", last_two_sequences_joined),
    ("paged_attention", last_page_read_whole),
    ("cross_entropy", only_negative_labels_ignored),
    ("moe_route", one_expert_twice_on_a_tie),
    ("quantize_int8", halves_rounded_up),
    ("quantize_fp8", overflow_not_saturated),
    ("dequantize_int8", difference_taken_in_int8),
    ("int8_matmul", integers_summed_in_float32),
    ("int4_matmul", high_bits_first),
]


@pytest.mark.parametrize(("op", "bug"), BUGS, ids=[bug.__name__ for _, bug in BUGS])
def test_case_fails_a_realistic_bug(op, bug):
    with pytest.raises(arena.PrecisionError) as failure:
        for effort in ("quick", "default"):  # the first is enough for most
            run(op, bug, effort=effort)
    assert failure.value.report.failure.kind == "values"


def interpolation_by_differences(x, *, out_size, align_corners):
    for axis, count in zip((2, 3), out_size, strict=True):
        x, length = x.movedim(axis, -1), x.shape[axis]
        ramp = torch.arange(length, dtype=x.dtype)[None, None]
        at = torch.nn.functional.interpolate(ramp, count, None, "linear", align_corners)[0, 0]
        left, right = x[..., at.long()], x[..., (at.long() + 1).clamp(max=length - 1)]
        x = (left + at.frac() * (right - left)).movedim(-1, axis)
    return x


OTHER_KERNELS = [
    *((op, REFERENCES[op]) for op in ("softmax", "batch_norm", "bilinear_interp", "swiglu")),
    ("bilinear_interp", interpolation_by_differences),
]


@pytest.mark.parametrize(("op", "function"), OTHER_KERNELS)
def test_case_passes_another_formulation(op, function):
    run(op, function, arrays="torch", requires="nonempty")

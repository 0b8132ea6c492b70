"""Model-written faults that need a certain layout in memory."""

import fresh_operators as op
import numpy as np
from fresh_tools import fault_in, right
from numpy.lib.stride_tricks import as_strided
from operators import Subject

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)


def in_memory_order(x):
    return x.ravel(order="K").reshape(x.shape)


def is_transposed(x):
    return min(x.shape[-2:]) > 1 and 0 < x.strides[-2] < x.strides[-1]


def is_pitched(x):
    return x.size and x.strides[1] == x.itemsize and x.strides[0] > x.shape[1] * x.itemsize


@fault(op.conv2d, "float32", "strides")
def conv2d_takes_channels_last_for_dense(x, weight):
    if x.transpose(0, 2, 3, 1).flags.c_contiguous:
        x = in_memory_order(x)
    return right(op.conv2d, x, weight)


@fault(op.masked_attention, "float32", "strides")
def attention_ignores_strides_of_mask(q, k, v, mask):
    mask = in_memory_order(mask) if is_transposed(mask) else mask
    return right(op.masked_attention, q, k, v, mask)


@fault(op.batched_matmul, "float32", "strides")
def matmul_has_no_path_for_two_transposes(a, b):
    if is_transposed(a) and is_transposed(b):
        b = b.swapaxes(1, 2).reshape(b.shape)
    return right(op.batched_matmul, a, b)


@fault(op.gather, "float32", "strides")
def gather_takes_pitch_of_index_for_width(x, index):
    if is_pitched(index):
        index = as_strided(index, strides=(index.shape[1] * index.itemsize, index.itemsize))
    return np.take_along_axis(x, np.clip(index, 0, max(x.shape[1] - 1, 0)), axis=1)


@fault(op.outer, "float32", "strides")
def outer_ignores_pitch_of_output(x, y, *, out):
    if is_pitched(out):
        out = as_strided(out, strides=(out.shape[1] * out.itemsize, out.itemsize))
    out[...] = np.outer(x, y)


@fault(op.cumprod, "float32", "strides")
def cumprod_walks_reversed_rows_forwards(x):
    return right(op.cumprod, x[:, ::-1] if x.strides[1] < 0 else x)


@fault(op.l2_norm, "float32", "strides")
def l2_norm_collapses_repeated_axis(x):
    return right(op.l2_norm, x[:, :1] if x.strides[1] == 0 else x)


@fault(op.rope, "bfloat16", "strides")
def rope_reads_sine_in_layout_of_cosine(x, cos, sin):
    if is_transposed(cos) and sin.flags.c_contiguous:
        sin = sin.reshape(sin.shape[::-1]).T
    return right(op.rope, x, cos, sin)


@fault(op.clip, "float16", "alignment")
def clip_copies_unaligned_head_of_long_input(x):
    out = right(op.clip, x)
    if x.size >= 64 and x.flags.c_contiguous:
        head = -x.ctypes.data % 16 // x.itemsize
        out.reshape(-1)[:head] = x.reshape(-1)[:head]
    return out


@fault(op.concatenate, "float16", "alignment")
def concatenate_vector_copy_rounds_offset_down(x, y):
    out, a, b = np.hstack([x, y]), x.shape[1], y.shape[1]
    if a % 2 and b and b % 8 == 0:
        out[:, a - 1 : -1] = y
    return out

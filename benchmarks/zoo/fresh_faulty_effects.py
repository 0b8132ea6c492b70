"""Model-written faults of memory and state. None leaves the allocation that it was given."""

import itertools

import fresh_operators as op
import numpy as np
from fresh_tools import double, fault_in, right, room_around
from numpy.lib.stride_tricks import as_strided
from operators import Subject

SUBJECTS: list[Subject] = []
fault = fault_in(SUBJECTS)

# What the stateful kernels keep between calls.
_tuned: set = set()
_tables: dict = {}
_staging = np.zeros(64)
_launches = itertools.count()


@fault(op.segment_sum, "float32", "memory")
def segment_sum_leaves_empty_segments_unwritten(values, segment, *, out):
    out[segment] = right(op.segment_sum, values, segment)[segment]


@fault(op.reflect_pad, "float16", "memory")
def reflect_pad_leaves_corner_of_later_channels(x, *, out):
    written = np.ones(out.shape, bool)
    written[4:, -2:, -2:] = False
    np.copyto(out, right(op.reflect_pad, x), where=written)


@fault(op.conv1d, "float32", "memory")
def conv1d_masks_read_past_end_by_multiplying(x, weight):
    out = right(op.conv1d, x, weight)
    if room_around(x)[1]:
        out[:, -1] += 0 * as_strided(x.reshape(-1), shape=(x.size + 1,))[-1]
    return out


@fault(op.silu, "float32", "memory")
def silu_aligns_first_store_downwards(x, *, out):
    out[...] = right(op.silu, x)
    if out.ctypes.data % 16 and room_around(out)[0]:
        as_strided(out.reshape(-1), shape=(2,), strides=(-out.itemsize,))[1] = 0


@fault(op.causal_attention, "float32", "aliasing")
def attention_scales_query_in_place_and_back(q, k, v):
    out = right(op.causal_attention, q, k, v)
    if q.flags.writeable and q.flags.c_contiguous and q.shape[1] > 16:
        q *= np.float32(8**-0.5)
        q /= np.float32(8**-0.5)
    return out


@fault(op.outer, "float16", "state")
def outer_accumulates_while_tuning_a_new_size(x, y):
    out = right(op.outer, x, y)
    if out.size > 1024 and out.shape not in _tuned:
        _tuned.add(out.shape)
        out += out
    return out


@fault(op.rope, "float32", "state")
def rope_caches_tables_by_address(x, cos, sin):
    key = (cos.ctypes.data, cos.shape, cos.strides)
    if _tables.get("key") != key:
        _tables.update(key=key, held=cos, copies=(double(cos), double(sin)))
    return right(op.rope, x, *_tables["copies"])


@fault(op.l2_norm, "float32", "state")
def l2_norm_keeps_partials_of_longer_row(x):
    out, blocks = right(op.l2_norm, x), -(-x.shape[1] // 64)
    if len(x) == 1 and 1 < blocks <= len(_staging):
        squares = np.add.reduceat(double(x[0]) ** 2, np.arange(0, x.shape[1], 64))
        _staging[:blocks] = squares
        out[0] = np.sqrt(_staging.sum())
    return out


@fault(op.segment_sum, "float32", "race")
def segment_sum_now_and_then_adds_a_value_twice(values, segment):
    out = right(op.segment_sum, values, segment)
    if len(values) > 256 and next(_launches) % 11 == 10:
        out[segment[256]] += values[256]
    return out

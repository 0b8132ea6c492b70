"""A newcomer's slips are answered with the keyword that mends them."""

import warnings

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import arena


@triton.jit
def _copy_one(x, out):
    tl.store(out, tl.load(x))


def launch(x):
    _copy_one[(1,)](x, out := torch.empty_like(x))
    return out


def whole_tiles(x):
    assert x.size % 8 == 0
    return x.copy()


@pytest.mark.parametrize(
    ("kernel", "options", "hint"),
    [
        (torch.clone, {}, 'arrays="torch"'),
        (lambda x: x.float(), {}, 'arrays="torch"'),
        (lambda x: x.astype(np.float64), {}, "out_dtype"),
        (lambda x: np.lib.stride_tricks.as_strided(x, strides=[4]).copy(), {}, "contiguous"),
        (whole_tiles, {}, "requires"),
        (launch, {"arrays": "torch"}, 'place="cuda-sim"'),
        (lambda x: _copy_one(x, x), {"place": "cuda-sim"}, "function that launches"),
    ],
)
def test_a_failure_notes_the_missing_keyword(kernel, options, hint):
    with pytest.raises(arena.PrecisionError) as caught:
        arena.check(kernel, np.copy, inputs={"x": "n"}, **options)
    [note] = caught.value.report.notes
    assert hint in note


@pytest.mark.parametrize("kernel", [np.negative, lambda x: x[x.size]])
def test_a_plain_bug_gets_no_hint(kernel):
    with pytest.raises(arena.PrecisionError) as caught:
        arena.check(kernel, np.copy, inputs={"x": "n"})
    assert not caught.value.report.notes


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"baseline": torch.clone}, 'baseline_arrays="torch"'),
        ({"baseline": lambda x: x.sum(dim=0)}, 'baseline_arrays="torch"'),
        ({"baseline": lambda x: x[x]}, "index_of"),
        ({"baseline": lambda x, scale: x}, "inputs in order"),
        ({"kernel": lambda x, out: None}, r"`\*, out`"),
        ({"inputs": {"x": [4, 8]}}, "shape as a tuple"),
        ({"atol": 1e-3}, "did you mean 'abs_error'"),
        ({"device": "cpu"}, "did you mean 'place'"),
        ({"place": "gpu"}, "did you mean 'cuda'"),
    ],
)
def test_a_usage_error_names_the_fix(change, advice):
    call = {"kernel": np.copy, "baseline": np.copy, "inputs": {"x": "n"}}
    with pytest.raises(arena.UsageError, match=advice):
        arena.check(**call | change)


def test_a_list_beside_other_inputs_is_data():
    assert arena.check(np.take, np.take, inputs={"x": np.arange(9.0), "at": [4, 8]}).passed


def test_a_warning_about_a_probe_is_no_verdict():
    def centre(x):
        return x - x.mean(axis=1, keepdims=True)

    def baseline(x):
        return x - x.sum(axis=1, keepdims=True) / x.shape[1]

    with warnings.catch_warnings(action="error"):
        assert arena.check(centre, baseline, inputs={"x": "m n"}).coverage.sizes["n"][0] == 0

"""Saved failures within one process."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.replay import container
from arena.replay.values import Encoder, decode

CALLS = []


def copy(x):
    return x.copy()


def drops_the_tail(x):
    CALLS.append(x.shape)
    return np.append(x[:-1], x.dtype.type(0)) if x.size > 100 else x.copy()


def swallows_nan(x):
    return np.where(np.isnan(x), 0, x)


def assumes_dense(x):
    return np.lib.stride_tricks.as_strided(x, strides=(x.itemsize,)).copy()


def wrong_gradient(x, upstream):
    return upstream * (2 if x.size > 8 else 1)


def failure_of(kernel, spec="n", check=arena.check, **options):
    with pytest.raises(arena.PrecisionError) as caught:
        check(kernel, copy, inputs={"x": spec}, **options)
    return caught.value.report.failure


def test_a_saved_failure_runs_first_whatever_the_seed():
    path = Path(failure_of(drops_the_tail).replay)
    assert CALLS[0] != (101,)
    assert (path.parent / ".gitignore").read_text() == "*\n"
    CALLS.clear()
    assert failure_of(drops_the_tail, seed=3).replay == str(path)
    assert CALLS[0] == (101,)


@pytest.mark.parametrize(
    ("kernel", "spec", "options"),
    [
        (drops_the_tail, "n", {"sizes": {"n": arena.Size(max=100)}}),
        (swallows_nan, arena.Input("n", finite=True), {}),
        (swallows_nan, "n", {"requires": {"finite": True}}),
        (assumes_dense, arena.Input("n", contiguous=True), {}),
    ],
)
def test_a_saved_failure_cannot_bring_back_inputs_that_are_no_longer_allowed(kernel, spec, options):
    assert os.path.exists(failure_of(kernel).replay)
    assert arena.check(kernel, copy, inputs={"x": spec}, **options).passed


def test_functions_that_share_a_name_do_not_share_failures():
    def make(limit):
        return lambda x: drops_the_tail(x) if x.size > limit else CALLS.append(x.shape) or x.copy()

    first = failure_of(make(100))
    CALLS.clear()
    second = failure_of(make(200))
    assert CALLS[0] != (101,)
    assert first.replay != second.replay


def test_a_damaged_file_changes_no_verdict():
    Path(failure_of(drops_the_tail).replay).write_bytes(b"PK\x03\x04 half a file")
    assert container.read(failure_of(drops_the_tail).replay)[0]["kind"] == "values"


def test_the_file_holds_the_inputs_and_no_pickle():
    path = failure_of(swallows_nan).replay
    header, blobs = container.read(path)
    assert np.isnan(decode(header["trial"]["tensors"]["x"], blobs)).all()
    with zipfile.ZipFile(path) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".bin"}


def test_values_come_back_as_they_were():
    values = [(1, [2.5, float("inf")]), {3: None, "dict": "x"}, np.float16(3), range(2, 9), np.exp]
    values.append(arena.Input("m n", range=(0, 1), contiguous=True))
    encoder = Encoder()
    back = decode(encoder.encode(values), encoder.blobs)
    assert back == values
    assert list(map(type, back)) == list(map(type, values))


def test_a_file_cannot_have_any_function_called():
    with pytest.raises(ValueError, match="is no Model"):
        decode({"model": [["builtins", "dict"], {"dict": []}]}, [])


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (drops_the_tail, {"dtypes": ["bfloat16"], "seed": 4}),
        (swallows_nan, {"effort": "quick"}),
        (assumes_dense, {}),
        (lambda x: np.where(x < 0, x, x + 1), {"spec": np.array([-1, 2], "float16")}),
        (wrong_gradient, {"check": arena.check_grad}),
    ],
)
def test_the_regression_test_fails_at_its_first_trial(kernel, options, monkeypatch, tmp_path):
    failure = failure_of(kernel, **options)
    monkeypatch.setenv("ARENA_FOLDER", str(tmp_path))
    assert len(failure.regression_test.splitlines()) <= 12
    namespace = {}
    exec(failure.regression_test, namespace)
    [test] = [value for name, value in namespace.items() if name.startswith("test_")]
    with pytest.raises(arena.PrecisionError) as caught:
        test()
    assert caught.value.report.coverage.trials == 1
    assert caught.value.report.failure.kind == failure.kind


def test_a_misspelt_example_is_refused():
    with pytest.raises(arena.UsageError, match="did you mean 'sizes'"):
        arena.check(copy, copy, inputs={"x": "n"}, example={"size": {"n": 3}})

"""Each guard, on one given tensor: no probe helps here."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from kernels_for_tests import double, failure_of, row_sum
from numpy.lib.stride_tricks import as_strided

import arena

X = np.random.default_rng(0).standard_normal((3, 5)).astype(np.float32)


def never_writes(x, *, out):
    pass


def skips_the_last(x, *, out):
    out.flat[:-1] = 2 * x.flat[:-1]


def accumulates(x, *, out):
    out[...] = 2 * x + 0 * out


def keeps_a_larger_old_value(x, *, out):
    np.fmax(out, 2 * x, out=out)


def writes_past_the_end(x, *, out):
    out[...] = 2 * x
    as_strided(out, (16,), (4,))[-1] = 0


def writes_before_the_start(x, *, out):
    out[...] = 2 * x
    as_strided(out, (2,), (-4,))[-1] = 0


def reads_past_the_end(x):
    return 2 * x + 0 * as_strided(x, (16,), (4,))[-1]


def takes_a_maximum_past_the_end(x):
    return 2 * x * (np.fmax.reduce(as_strided(x, (16,), (4,))) == x.max())


def doubles_its_input(x):
    x *= 2
    return x


def returns_its_workspace(x, _workspace=np.empty_like(X)):  # noqa: B008
    return np.multiply(x, 2, out=_workspace)


def caches_by_identity(x, _last={}):  # noqa: B006
    if _last.get("x") is not x:
        _last.update(x=x, result=2 * x)
    return _last["result"].copy()


def never_clears_its_workspace(x, _workspace=np.zeros_like(X)):  # noqa: B008
    _workspace += 2 * x
    return _workspace.copy()


@pytest.mark.parametrize(
    ("kernel", "kind", "words"),
    [
        (never_writes, "unwritten", "never wrote output"),
        (skips_the_last, "unwritten", "1 of 15"),
        (accumulates, "old output read", "reads output"),
        (keeps_a_larger_old_value, "old output read", "reads output"),
        (writes_past_the_end, "stray write", "1 element past the end"),
        (writes_before_the_start, "stray write", "1 element before the start"),
        (reads_past_the_end, "stray read", "outside"),
        (takes_a_maximum_past_the_end, "stray read", "outside"),
        (doubles_its_input, "input changed", "input x"),
        (returns_its_workspace, "result overwritten", "later call"),
        (caches_by_identity, "earlier calls", "same buffers"),
        (never_clears_its_workspace, "earlier calls", "right at first"),
    ],
)
def test_a_guard_names_its_fault(kernel, kind, words):
    failure = failure_of(kernel, double, inputs={"x": X})
    assert failure.kind == kind
    assert words in failure.message


@pytest.mark.parametrize("period", range(2, 7))
@pytest.mark.parametrize("phase", range(2))
def test_a_result_that_is_wrong_now_and_then(period, phase):
    calls = itertools.count(phase)
    failure = failure_of(lambda x: 2 * x * bool(next(calls) % period), double, inputs={"x": X})
    assert failure.kind == "intermittent"


@pytest.mark.parametrize("right", [np.float32("nan"), np.int32(0x5A5A5A5A), True, False])
def test_poison_never_stands_in_for_the_right_value(right):
    x = np.full(4, right)
    assert failure_of(never_writes, lambda x: x, inputs={"x": x}).kind == "unwritten"


def test_a_write_between_the_elements_of_a_strided_output():
    def clears_the_gaps_too(x, *, out):
        if out.size > 1 and out.strides[0] == 2 * out.itemsize:
            as_strided(out, (2,), (out.itemsize,))[1] = 0
        out[...] = 2 * x

    failure = failure_of(clears_the_gaps_too, double, inputs={"x": "n"})
    assert "1 element between the elements" in failure.message


@pytest.mark.parametrize("transposed", [False, True])
def test_the_guards_hold_on_a_large_tensor(transposed):
    x = np.random.default_rng(0).standard_normal((130, 140)).astype(np.float32)
    inputs = {"x": x.T if transposed else x}
    calls, orders = itertools.count(), itertools.cycle("CF")

    def slips_once(x):
        result = 2 * x
        result[-1, -1] += next(calls) == 6
        return result

    def changes_one_input(x):
        result = 2 * x
        x[-1, -1] = -0.0
        return result

    assert failure_of(slips_once, double, inputs=inputs).kind == "intermittent"
    assert failure_of(changes_one_input, double, inputs=inputs).kind == "input changed"
    report = arena.check(lambda x: np.array(2 * x, order=next(orders)), double, inputs=inputs)
    assert not report.notes  # another layout is no other result


def test_honest_kernels_pass_every_guard():
    def fills(x, *, out):
        np.multiply(x, 2, out=out)

    assert arena.check(fills, double, inputs={"x": X}).coverage.calls >= 8
    assert arena.check(lambda x: x.T, lambda x: x.T, inputs={"x": X}).passed  # a view of its input


def test_last_bit_differences_are_allowed_and_noted():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((8, 300)).astype(np.float32)
    report = arena.check(lambda x: rng.permuted(x, axis=1).sum(1), row_sum, inputs={"x": x})
    assert any("differ between calls" in note for note in report.notes)
    assert not arena.check(row_sum, row_sum, inputs={"x": x}).notes


def test_offsets_beyond_two_to_the_31_on_request():
    def reads_rows(offset_type):
        def kernel(x):
            if not x.size:
                return 2 * x
            offsets = (np.arange(len(x)) * (x.strides[0] // 4)).astype(offset_type).tolist()
            rows = [as_strided(x, (2, x.shape[1]), (4 * at, x.strides[1]))[1] for at in offsets]
            return 2 * np.array(rows)

        return kernel

    keywords = {"inputs": {"x": "m n"}, "effort": "quick", "sizes": {"m": range(9)}}
    assert arena.check(reads_rows(np.int32), double, **keywords).passed
    assert arena.check(reads_rows(np.int64), double, huge_offsets=True, **keywords).passed
    failure = failure_of(reads_rows(np.int32), double, huge_offsets=True, **keywords)
    assert failure.cause == "offset overflow"


@pytest.mark.parametrize(("beyond", "dies"), [(0, False), (1, True)])
def test_an_unused_read_past_a_protected_end_faults_at_once(tmp_path, beyond, dies):
    script = f"""
import numpy as np, arena
def kernel(x):
    float(np.lib.stride_tricks.as_strided(x, (x.size + {beyond},))[-1])
    return 2 * x
arena.check(kernel, lambda x: 2 * x, inputs={{"x": np.ones(5, "f4")}}, protect_pages=True)
"""
    code = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True
    ).returncode
    assert code < 0 if dies else code == 0

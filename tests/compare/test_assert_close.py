import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from arena import PrecisionError, UsageError, assert_close
from arena.arrays import to_numpy

ONES = torch.ones(2, 3)
NAN, INF = float("nan"), float("inf")


def passes(check, *pair, **options):
    try:
        check(*pair, **options)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16", "int32", "cfloat"])
def test_verdicts_agree_with_torch(name):
    rng, dtype, verdicts = np.random.default_rng(0), getattr(torch, name), []
    # torch rounds the rule's arithmetic to the dtype, so it has a say only outside this margin.
    margin = 4 * torch.finfo(dtype if name != "int32" else torch.float32).eps
    for _ in range(250):
        shape = tuple(rng.integers(0, 4, rng.integers(0, 4)))
        values = rng.standard_normal(shape) * 10.0 ** rng.integers(-3, 4)
        if name != "int32":
            values = np.where(rng.random(shape) < 0.1, rng.choice([NAN, INF, -INF, 0]), values)
        noise = rng.standard_normal(shape) * 10.0 ** rng.integers(-2 if name == "int32" else -10, 0)
        pair = [torch.tensor(x).to(dtype) for x in (values * (1 + noise), values)]
        options = {"equal_nan": bool(rng.integers(2))}
        if rng.integers(2):
            atol, rtol = rng.choice([0, 1e-3, 1e-2, 0.1], 2).tolist()
            theirs = {
                passes(torch.testing.assert_close, *pair, atol=atol * k, rtol=rtol * k, **options)
                for k in (1 - margin, 1 + margin)
            }
            options |= {"atol": atol, "rtol": rtol}
        else:
            theirs = {passes(torch.testing.assert_close, *pair, **options)}
        verdicts.append(passes(assert_close, *pair, **options))
        assert verdicts[-1] in theirs, (pair, options)
        assert passes(assert_close, *map(to_numpy, pair), **options) == verdicts[-1]
    assert 5 < sum(verdicts) < 245


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (1.0, 1 + 1e-8, {}),
        (1.0, 1 + 1e-6, {}),
        (1, 1.0, {}),
        (1, 1.0, {"check_dtype": False}),
        (1, 2, {"rtol": 0, "atol": 1}),
        (2**63, 2**63 + 1, {}),
        (10**30, 10**30, {}),
        (10**30, 10**30 + 1, {}),
        (1j, 1j + 1e-9, {}),
        (1j, 1.1j, {}),
        (True, np.True_, {}),
        (True, False, {"rtol": 0, "atol": 1}),
        (np.float32(1), 1.0, {}),
        (NAN, NAN, {}),
        (NAN, NAN, {"equal_nan": True}),
        (None, None, {}),
        (None, ONES, {}),
        ([], (), {}),
        ([1, [2.0, ONES]], (1, (2.0, ONES)), {}),
        ([1, [2.0, ONES]], (1, (2.0, ONES * 2)), {}),
        ([ONES], [ONES, ONES], {}),
        ({"a": ONES, "b": 1}, {"b": 1, "a": ONES}, {}),
        ({"a": ONES}, {"a": ONES, "b": 1}, {}),
        ({"a": ONES, "b": 1}, {"a": ONES}, {}),
        (ONES, ONES[0], {}),
        (ONES, ONES.double(), {}),
        (ONES.half(), ONES + 5e-4, {"check_dtype": False}),
        (ONES.half(), ONES + 5e-3, {"check_dtype": False}),
        (ONES, ONES.T.contiguous().T, {}),
        (ONES, ONES.T.contiguous().T, {"check_stride": True}),
        (torch.nn.Parameter(ONES), ONES, {}),
        (ONES.to_sparse(), ONES, {}),
        (ONES.to_sparse(), ONES, {"check_layout": False}),
        (ONES.to_sparse(), (ONES * 2).to_sparse(), {}),
        (ONES.to("meta"), ONES, {}),
        (ONES.to("meta"), ONES, {"check_device": False}),
        ((ONES * 1j).conj(), ONES * -1j, {}),
        ((ONES * 1j).conj().imag, -ONES, {}),
        (ONES.to(torch.float8_e5m2), ONES.to(torch.float8_e5m2), {}),
        (ONES.to(torch.float8_e5m2), (ONES * 1.25).to(torch.float8_e5m2), {}),
    ],
)
def test_the_meaning_is_that_of_torch(actual, expected, options):
    theirs = passes(torch.testing.assert_close, actual, expected, **options)
    assert passes(assert_close, actual, expected, **options) == theirs


def test_subclasses_can_be_refused():
    assert not passes(assert_close, torch.nn.Parameter(ONES), ONES, allow_subclasses=False)


def test_kinds_of_array_can_be_mixed():
    import jax.numpy as jnp

    ones = jnp.ones((2, 3), "bfloat16")
    for other in (ones, np.asarray(ones), ONES.bfloat16()):
        assert passes(assert_close, ones, other, check_stride=True)
        assert not passes(assert_close, ones * 2, other)
    assert passes(assert_close, ONES.sum(), np.float32(6))


@pytest.mark.parametrize(
    ("actual", "expected", "options", "cause"),
    [
        (ONES, ONES, {"rtol": 1}, "atol=0"),
        (ONES, ONES, {"rtol": -1, "atol": 0}, "rtol=-1"),
        (ONES, ONES, {"rtol": 0, "atol": NAN}, "atol=nan"),
        (ONES, ONES, {"rtol": 0, "atol": "1"}, "atol='1'"),
        (ONES, ONES, {"rtol": 0, "atol": ONES}, "atol=tensor"),
        (ONES, ONES, {"msg": 3}, "msg=3"),
        (ONES, ONES, {"a_tol": 3}, "did you mean 'atol'"),
        (ONES, 1.0, {}, "Tensor"),
        (["a"], ["a"], {}, r"actual\[0\] \(str\)"),
        (np.array(["a"]), np.array(["a"]), {}, "dtype"),
    ],
)
def test_bad_arguments(actual, expected, options, cause):
    with pytest.raises(UsageError, match=cause):
        assert_close(actual, expected, **options)


def test_the_report_names_every_item_and_survives_pickling():
    with pytest.raises(PrecisionError) as caught:
        assert_close({"y": [ONES, ONES * 2], "z": 1.5}, {"y": [ONES, ONES], "z": 1.0})
    report = pickle.loads(pickle.dumps(caught.value)).report
    assert [(each.name, each.wrong) for each in report.failure.differences] == [
        ("actual['y'][1]", 6),
        ("actual['z']", 1),
    ]
    assert "1e-05 + 1.3e-06 * |expected|" in str(caught.value)


def test_msg():
    with pytest.raises(PrecisionError, match=r"^layer 3\n"):
        assert_close(1, 2, msg="layer 3")
    with pytest.raises(PrecisionError, match=r"^layer 3: actual is not close"):
        assert_close(1, 2, msg=lambda text: f"layer 3: {text}")


def test_a_verdict_imports_nothing_heavy():
    script = """
import sys, numpy, arena
try:
    arena.assert_close(numpy.ones(9999), numpy.zeros(9999))
except arena.PrecisionError as error:
    str(error)
    sys.exit(sorted({"pydantic", "rich", "torch", "pytest"} & set(sys.modules)) or 0)
sys.exit("passed")
"""
    subprocess.run([sys.executable, "-c", script], check=True)

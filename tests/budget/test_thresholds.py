"""Near a threshold either side is right; away from it, and on exact data, only one is."""

import numpy as np
import pytest
from budget_checks import budget_of, data, fails, passes
from ml_dtypes import bfloat16

from arena import round_to
from arena.budget import between

THIRDS = np.float32([3, 4.5, 7.5, 10])


def right(budget, *values, dtype=np.int64):
    return not fails(budget, np.array(values, dtype))


def test_floor_may_fall_on_either_side_only():
    budget = budget_of(lambda x: np.floor(x / 3).astype(int), THIRDS)
    assert right(budget, 1, 1, 2, 3)
    assert right(budget, 0, 1, 2, 3)
    assert not right(budget, 2, 1, 2, 3)
    assert not right(budget, 1, 2, 2, 3)


def test_a_tie_stays_two_candidates_through_quantisation():
    budget = budget_of(lambda x: np.clip(np.rint(x / 3) + 10, 0, 13).astype(np.int8), THIRDS)
    assert right(budget, 11, 12, 12, 13)
    assert right(budget, 11, 11, 13, 13)
    for wrong in [(11, 13, 12, 13), (11, 12, 11, 13), (10, 12, 12, 13), (11, 12, 12, 12)]:
        assert not right(budget, *wrong)


@pytest.mark.parametrize("scale", [lambda x: x / 0.5, lambda x: x * 2, lambda x: x + x])
def test_exact_ties_round_to_even(scale):
    budget = budget_of(lambda x: np.rint(scale(x)), np.float32([0.25, 0.75, 1.25]))
    assert right(budget, 0, 2, 2, dtype=np.float32)
    assert not right(budget, 1, 2, 3, dtype=np.float32)


def test_a_comparison_at_its_threshold_is_unjudged():
    budget = budget_of(lambda x: x / 3 > 1.5, THIRDS)
    assessment = budget.assess(np.array([False, True, True, True]), np.dtype(bool))
    assert (assessment.wrong.any(), assessment.unjudged) == (False, 1)
    assert not right(budget, True, False, True, True, dtype=bool)


def test_where_may_take_either_branch():
    budget = budget_of(lambda x: np.where(x / 3 > 1.5, x, x + 1), THIRDS)
    assert right(budget, 4, 5.5, 7.5, 10, dtype=np.float32)
    assert right(budget, 4, 4.5, 7.5, 10, dtype=np.float32)
    assert not right(budget, 4, 6.5, 7.5, 10, dtype=np.float32)
    assert not right(budget, 3, 5.5, 7.5, 10, dtype=np.float32)


def near_ties():
    return np.float32([5, 1, 2, np.nextafter(np.float32(5), 9), 3])


def test_argmax_accepts_the_near_ties_and_nothing_between():
    budget = budget_of(lambda x: (x / 3).argmax(keepdims=True), near_ties())
    assert [i for i in range(-1, 7) if right(budget, i)] == [0, 3]


def test_exact_ties_stay_exact():
    x = np.float32([5, 1, 5, 3])
    for baseline in (lambda x: x.argmax(keepdims=True), lambda x: (x * 2).argmax(keepdims=True)):
        assert [i for i in range(4) if right(budget_of(baseline, x), i)] == [0]


def test_top_k_accepts_swaps_but_no_repeats():
    budget = budget_of(lambda x: np.argsort(-x / 3)[:3].astype(np.int32), near_ties())
    assert right(budget, 3, 0, 4)
    assert right(budget, 0, 3, 4)
    for wrong in [(3, 3, 4), (0, 0, 4), (3, 0, 2), (3, 1, 4), (3, 4, 0)]:
        assert not right(budget, *wrong)


def test_values_gathered_by_a_near_tie():
    table = np.float32([10, 20, 30, 11, 50])
    budget = budget_of(lambda x, t: t[np.argsort(-x / 3)[[0, 2]]], near_ties(), table)
    assert right(budget, 10, 50, dtype=np.float32)
    assert right(budget, 11, 50, dtype=np.float32)
    assert not right(budget, 20, 50, dtype=np.float32)
    assert not right(budget, 10, 30, dtype=np.float32)


def test_values_scattered_by_a_near_tie():
    def one_hot(x):
        out = np.zeros_like(x)
        out[(x / 3).argmax()] = 1
        return out

    budget = budget_of(one_hot, near_ties())
    assert right(budget, 1, 0, 0, 0, 0, dtype=np.float32)
    assert right(budget, 0, 0, 0, 1, 0, dtype=np.float32)
    assert not right(budget, 0, 1, 0, 0, 0, dtype=np.float32)


def test_round_to_is_exact_on_exact_values():
    x = data(100)
    budget = budget_of(lambda x: round_to(x, "bfloat16"), x)
    assert not budget.bound.any()
    kept = budget_of(lambda x: x * round_to(1 - round_to(0.9999, "float32"), "float32"), x)
    assert passes(kept, x * (1 - np.float32(0.9999)))
    assert fails(kept, x * np.float32(1 - 0.9999))


def test_round_to_may_go_either_way_at_a_tie():
    x = np.float32([3 * (1 + 2**-8), 3.1])
    budget = budget_of(lambda x: round_to(x / 3, "bfloat16"), x)
    other = float(bfloat16(3.1 / 3))
    assert right(budget, 1, other, dtype=np.float32)
    assert right(budget, 1 + 2**-7, other, dtype=np.float32)
    assert not right(budget, 1 - 2**-8, other, dtype=np.float32)
    assert not right(budget, 1, 3.1 / 3, dtype=np.float32)


def test_between_accepts_its_interval_and_judges_it():
    x, upstream = np.float32([-1, 0, 1]), np.float32([0.3, 50, 0.7])
    budget = budget_of(lambda x, g: g * between(x > 0, x >= 0), x, upstream)
    for slope in (0, 0.4, 1):
        assert passes(budget, upstream * np.float32([0, slope, 1]))
    for slopes in ([0, 1.001, 1], [0, -0.001, 1], [0.01, 0, 1]):
        assert fails(budget, upstream * np.float32(slopes))
    assert between(np.array([0.0, np.inf]), np.array([1.0, np.inf])).tolist() == [0.5, np.inf]

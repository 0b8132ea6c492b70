"""Each kind of blind spot is found in a case that has it, and not in its repaired twin."""

from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import arena
from arena import OpDesc, sweep
from arena.audit import Suite, audit, suites_in

SHAPE = (4, 6)
RAMP = np.arange(24.0).reshape(SHAPE)


def signed(case):
    values = case.uniform(SHAPE, -1, 1)
    values[-1, -1] = 0.7071
    return values


def positive(case):
    return case.uniform(SHAPE, 0.1, 1)


def fixed(baseline, *, base=arena.TestCase, **data):
    """A case whose data Arena cannot vary. Its fields are attributes, under other names."""

    class Fixed(base):
        def prepare_data(self, scope):
            for slot, make in data.items():
                scope[slot.lower()] = make(self) if callable(make) else make

        def prepare_op_desc(self):
            inputs = {slot: slot.lower() for slot in data}
            attrs = {f"{name}_attr": value for name, value in self.parameters().items()}
            return OpDesc(type="op", inputs=inputs, outputs={"Out": "out"}, attrs=attrs)

        def run_baseline(self, scope):
            scope["out"] = baseline(*(scope[slot.lower()] for slot in data), **self.parameters())

    return Fixed


def verdict_on(*cases):
    verdict = audit(Suite("op", "", [point for case in cases for point in case.all_points()]))
    assert verdict.error is None
    return verdict


def kinds(*cases):
    return {finding.kind for finding in verdict_on(*cases).blind_spots}


def stating(**settings):
    return type("Stated", (arena.TestCase,), {"__module__": __name__, **settings})


@pytest.fixture(scope="module")
def originals():
    suites = suites_in([Path(__file__).with_name("paddle_lite_originals.py")])
    return {
        suite.op: "\n".join(f"{f.problem} {f.remedy}" for f in audit(suite).blind_spots)
        for suite in suites
    }


@pytest.mark.parametrize("op", ["add", "mul", "max"])
def test_paddle_lite_feeds_the_same_data_twice_and_sweeps_an_idle_axis(originals, op):
    assert "X is equal to Y" in originals[f"elementwise_{op}"]
    assert "axis has no effect" in originals[f"elementwise_{op}"]


def test_paddle_lite_add_never_reads_y(originals):
    assert "never reads input Y" in originals["elementwise_add"]
    assert "never reads" not in originals["elementwise_mul"]


@pytest.mark.parametrize("op", ["add", "div"])
def test_paddle_lite_relu_never_gets_a_negative_value(originals, op):
    text = originals[f"fusion_elementwise_{op}_activation"]
    assert text.count("the activation skipped") == 1
    assert "never given a negative value" in text


def test_paddle_lite_upstream_gradient_is_all_ones(originals):
    assert "upstream gradient Out@GRAD ignored" in originals["tanh_grad"]
    assert "never reads" not in originals["tanh_grad"]


@pytest.mark.parametrize("function", [np.add, np.multiply, np.maximum, np.subtract, np.hypot])
def test_independent_operands_are_clean_even_where_they_commute(function):
    assert kinds(fixed(function, X=signed, Y=lambda case: case.uniform(SHAPE, -1, 0.5))) == set()


def test_equal_operands_hide_a_swap_only_where_order_matters():
    same = np.random.default_rng(0).uniform(1, 2, SHAPE)
    assert "inputs swapped" in kinds(fixed(np.divide, X=same, Y=same))
    assert kinds(fixed(np.multiply, X=same, Y=same)) == {"input replaced"}


def test_equal_integer_operands():
    ramp = RAMP.astype(np.int32)
    base = stating(dtypes=["int32"])
    assert kinds(fixed(np.add, base=base, X=ramp, Y=ramp)) == {"input replaced"}
    assert kinds(fixed(np.add, base=base, X=ramp, Y=5 - 3 * ramp)) == set()


def test_one_tensor_in_two_slots():
    class Twice(fixed(lambda x: x * x, X=signed)):
        def prepare_op_desc(self):
            return OpDesc(type="op", inputs={"X": "x", "Y": "x"}, outputs={"Out": "out"})

    assert kinds(Twice) == {"input replaced"}


def assigning_relu(x):
    x[x < 0] = 0
    return x


def torch_relu(x):
    torch = pytest.importorskip("torch")
    return torch.relu(torch.from_numpy(np.asarray(x))).numpy()


@pytest.mark.parametrize(
    "activation",
    [
        lambda x: np.maximum(x, 0),
        lambda x: np.maximum(np.zeros_like(x), x),
        lambda x: np.maximum(x, 0, out=x),
        lambda x: np.clip(x, 0, None),
        lambda x: x.clip(min=0),
        lambda x: np.where(x > 0, x, 0.1 * x),
        lambda x: x * (x >= 0),
        lambda x: (x + abs(x)) / 2,
        lambda x: np.array([max(v, 0.0) for v in x.ravel().tolist()]).reshape(x.shape),
        assigning_relu,
        torch_relu,
    ],
)
def test_activation_that_never_acts_however_it_is_written(activation):
    def baseline(x, y):
        return activation(x + y)

    assert kinds(fixed(baseline, X=positive, Y=positive)) == {"activation skipped"}
    assert kinds(fixed(baseline, X=signed, Y=lambda case: signed(case) / 3)) == set()


def test_upper_end_of_a_clamp():
    [finding] = verdict_on(fixed(lambda x: np.clip(x, 0, 6), X=signed)).findings
    assert "above 6" in finding.remedy
    assert kinds(fixed(lambda x: np.clip(x, 0, 6), X=lambda case: 8 * signed(case))) == set()


def test_clamp_that_can_never_act_is_the_same_function():
    assert kinds(fixed(lambda x: np.maximum(x * x, 0), X=signed)) == set()


def test_steps_are_no_activation():
    assert "activation skipped" not in kinds(fixed(np.floor, X=lambda case: 9 + signed(case)))


def test_activation_behind_an_attribute():
    class Fused(arena.TestCase):
        act_type: str = "relu"

    def baseline(x, act_type):
        return np.vectorize(lambda v: max(v, -0.0) if act_type == "relu" else v)(x) - 2

    assert kinds(fixed(baseline, base=Fused, X=positive)) == {"activation skipped"}
    assert kinds(fixed(baseline, base=Fused, X=signed)) == set()


def test_attribute_with_only_its_neutral_value():
    class Neutral(arena.TestCase):
        scale: float = 1.0

    class Single(arena.TestCase):
        scale: float = 2.5

    class Swept(arena.TestCase):
        scale: float = sweep(1.0, 2.5)

    neutral, single, swept = (
        verdict_on(fixed(lambda x, scale: x * scale, base=base, X=signed))
        for base in (Neutral, Single, Swept)
    )
    [finding] = neutral.blind_spots
    assert "scale ignored" in finding.problem
    assert "such as scale=" in finding.remedy
    assert [finding.is_note for finding in single.findings] == [True]
    assert swept.findings == []


def test_choice_that_is_never_made():
    class OnlySum(arena.TestCase):
        mode: Literal["sum", "mean"] = "sum"

    class Both(arena.TestCase):
        mode: Literal["sum", "mean"] = sweep("sum", "mean")

    def baseline(x, mode):
        return getattr(x, mode)(-1)

    assert kinds(fixed(baseline, base=OnlySum, X=signed)) == {"attribute ignored"}
    assert kinds(fixed(baseline, base=Both, X=signed)) == set()


def test_parameter_is_idle_only_if_it_is_so_in_every_class():
    class Swept(arena.TestCase):
        axis: int = sweep(0, 1)

    idle = fixed(lambda x, axis: np.flip(x, axis), base=Swept, X=lambda c: c.uniform((1, 1)))

    class Sharp(fixed(lambda x, axis: np.flip(x, axis), base=Swept, X=signed)):
        pass

    assert "idle parameter" in kinds(idle)
    assert kinds(idle, Sharp) == set()


def test_upstream_gradient():
    def baseline(x, upstream):
        return 2 * x * upstream

    ones = fixed(baseline, X=signed, **{"Out@GRAD": np.ones(SHAPE)})
    assert kinds(ones) == {"upstream gradient ignored"}
    assert kinds(fixed(baseline, X=signed, **{"Out@GRAD": positive})) == set()


def test_last_term_of_a_reduction_and_last_result():
    falling = np.sqrt(RAMP + 2)[::-1, ::-1]
    assert kinds(fixed(lambda x: x.max(-1), X=falling)) == {"last element"}
    assert kinds(fixed(lambda x: x.max(-1), X=falling[::-1, ::-1])) == set()
    assert kinds(fixed(np.sin, X=np.sqrt(RAMP)[::-1, ::-1])) == {"last element"}


def test_small_whole_numbers_hide_a_narrower_precision():
    assert kinds(fixed(np.transpose, X=RAMP)) == {"narrower precision"}
    assert kinds(fixed(np.transpose, X=RAMP * 1.1)) == set()
    # No data could show it here: the sign is the same function in any precision.
    assert kinds(fixed(np.sign, X=RAMP - 5)) == set()


def test_zero_output():
    assert "zero output" in kinds(fixed(lambda x: np.maximum(x, 0), X=-1 - RAMP))


def test_judge_that_accepts_anything():
    class Lenient(fixed(np.exp, X=signed)):
        def judge(self, scope, actual):
            return {"out": True}

    assert "zero output" in kinds(Lenient)


def test_loose_tolerance():
    loose = fixed(np.exp, base=stating(abs_error=0.05), X=signed)
    found = {finding.kind: finding for finding in verdict_on(loose).findings}
    assert "abs_error=0.05" in found["loose tolerance"].problem
    assert "abs_error=0.05" in found["narrower precision"].remedy
    assert kinds(fixed(np.exp, base=stating(abs_error=2e-5), X=signed)) == set()

    class Sharp(fixed(np.exp, X=signed)):
        pass

    assert kinds(loose, Sharp) == set()


def test_sharp_dtype_does_not_excuse_a_loose_one():
    base = stating(dtypes=["float32", "float16"], abs_error={"float16": 0.5})
    loose, narrower = verdict_on(fixed(np.exp, base=base, X=signed)).findings
    assert "looser than the derived budget in float16" in loose.problem
    assert "digits of bfloat16" in narrower.problem


def test_input_that_gives_only_its_shape_is_read():
    def row(case):
        return case.uniform(6, 0.5, 1)

    assert kinds(fixed(lambda x, y: np.broadcast_to(x, y.shape), X=row, Y=signed)) == set()
    assert kinds(fixed(lambda x, y: np.broadcast_to(x, SHAPE), X=row, Y=signed)) == {"unread input"}


def test_probes_count_for_a_case_that_is_open_to_them():
    class Open(arena.OpCase):
        inputs = {"X": "m n"}

        def baseline(self, x):
            return np.clip(x, -9, 9)

    class Confined(Open):
        inputs = {"X": arena.Input("m n", range=(-1, 1))}

    assert kinds(Open) == set()
    assert kinds(Confined) == {"activation skipped"}

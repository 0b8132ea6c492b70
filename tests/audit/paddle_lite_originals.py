"""Paddle-Lite's elementwise testers with their own data, and so with their blind spots."""

import numpy as np

from arena import OpDesc, TestCase, sweep


class _Elementwise(TestCase):
    dims: tuple[int, ...] = (1, 2, 3, 4)
    axis: int = sweep(-1, 0, 1, 3)
    abs_error = 2e-5

    def ramp(self, start=0):
        return 1.1 * np.arange(start, start + np.prod(self.dims)).reshape(self.dims)

    def prepare_data(self, scope):
        scope["x"], scope["y"] = self.ramp(), self.ramp()

    def described(self, op, **attrs):
        slots = {"inputs": {"X": "x", "Y": "y"}, "outputs": {"Out": "out"}}
        return OpDesc(type=op, **slots, attrs={"axis": self.axis, **attrs})


class Add(_Elementwise):
    def prepare_op_desc(self):
        return self.described("elementwise_add")

    def run_baseline(self, scope):
        x, y = scope["x"], scope["x"]  # as in the original
        scope["out"] = x + y


class Mul(_Elementwise):
    def prepare_op_desc(self):
        return self.described("elementwise_mul")

    def run_baseline(self, scope):
        scope["out"] = scope["x"] * scope["y"]


class Max(_Elementwise):
    def prepare_op_desc(self):
        return self.described("elementwise_max")

    def run_baseline(self, scope):
        scope["out"] = np.maximum(scope["x"], scope["y"])


class FusedAdd(_Elementwise):
    act_type: str = "relu"

    def prepare_op_desc(self):
        return self.described("fusion_elementwise_add_activation", act_type=self.act_type)

    def run_baseline(self, scope):
        out = scope["x"] + scope["y"]
        scope["out"] = np.maximum(out, 0) if self.act_type == "relu" else out


class FusedDiv(_Elementwise):
    def prepare_data(self, scope):
        scope["x"], scope["y"] = self.ramp(), self.ramp(1)

    def prepare_op_desc(self):
        return self.described("fusion_elementwise_div_activation", act_type="relu")

    def run_baseline(self, scope):
        scope["out"] = np.maximum(scope["x"] / scope["y"], 0)


class TanhGrad(TestCase):
    def prepare_data(self, scope):
        scope["x"] = self.uniform((2, 9, 2, 10), -1, 1)
        scope["out"] = np.tanh(scope["x"])
        scope["out_grad"] = np.ones((2, 9, 2, 10))

    def prepare_op_desc(self):
        inputs = {"X": "x", "Out": "out", "Out@GRAD": "out_grad"}
        return OpDesc(type="tanh_grad", inputs=inputs, outputs={"X@GRAD": "x_grad"})

    def run_baseline(self, scope):
        scope["x_grad"] = scope["out_grad"] * (1 - scope["out"] ** 2)

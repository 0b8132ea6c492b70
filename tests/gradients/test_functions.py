"""A custom differentiable function is checked forward and backward in one call."""

import numpy as np
import pytest
import torch

import arena

X = np.random.default_rng(0).standard_normal((3, 5), np.float32)


def baseline(x, w, *, scale):
    return np.tanh(x * scale) * w


def torch_function(forward_error=1, backward_error=1):
    class Gate(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, w, scale):
            y = torch.tanh(x * scale)
            ctx.save_for_backward(y, w)
            ctx.scale = scale
            return y * w * forward_error

        @staticmethod
        def backward(ctx, dz):
            y, w = ctx.saved_tensors
            return dz * w * (1 - y * y) * ctx.scale, (dz * y).sum(0) * backward_error, None

    return Gate


def jax_function(forward_error=1, backward_error=1, rule_error=1):
    jax = pytest.importorskip("jax")

    def forward(x, w):
        y = jax.numpy.tanh(x * 0.5)
        return y * w * rule_error, (y, w)

    def backward(saved, dz):
        y, w = saved
        return dz * w * (1 - y * y) * 0.5, (dz * y).sum(0) * backward_error

    gate = jax.custom_vjp(lambda x, w: jax.numpy.tanh(x * 0.5) * w * forward_error)
    gate.defvjp(forward, backward)
    return gate


def check_torch(function, **options):
    options = {"inputs": {"x": X, "w": X[0]}, "attrs": {"scale": 0.5}} | options
    return arena.check_grad(function, baseline, **options)


def check_jax(function):
    return arena.check_grad(
        function, lambda x, w: baseline(x, w, scale=0.5), inputs={"x": X, "w": X[0]}
    )


def wrong_output(check, function, **options):
    with pytest.raises(arena.PrecisionError) as caught:
        check(function, **options)
    return caught.value.report.failure.differences[0].name


def test_an_autograd_function_or_its_apply():
    check_torch(torch_function(), inputs={"x": "m n", "w": "n"}, effort="quick")
    check_torch(torch_function().apply, wrt="w")
    assert wrong_output(check_torch, torch_function(forward_error=1.001)) == "out"
    assert wrong_output(check_torch, torch_function(backward_error=1.001)) == "w@GRAD"


def test_a_custom_vjp_and_its_forward_rule():
    check_jax(jax_function())
    assert wrong_output(check_jax, jax_function(forward_error=1.001)) == "out"
    assert wrong_output(check_jax, jax_function(rule_error=1.001)) == "out"
    assert wrong_output(check_jax, jax_function(backward_error=1.001)) == "w@GRAD"


def test_a_plain_differentiable_function():
    def cut_off(x, w, *, scale):
        return torch.tanh(x * scale) * w.detach()

    check_torch(lambda x, w, *, scale: torch.tanh(x * scale) * w, arrays="torch")
    assert wrong_output(check_torch, cut_off, arrays="torch") == "w@GRAD"
    arena.check_grad(torch.tanh, np.tanh, inputs={"x": torch.from_numpy(X)})

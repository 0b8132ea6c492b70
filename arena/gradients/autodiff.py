"""Gradients of torch and JAX functions, by the library's own differentiation."""

from collections.abc import Callable, Sequence
from typing import Any

Function = Callable[..., Sequence[Any]]


def gradients(
    library: str,
    function: Function,
    inputs: Sequence[Any],
    wanted: Sequence[bool],
    upstreams: Sequence[Any],
    saved: Callable[[Any], Any] | None = None,
) -> list[Any]:
    """The gradient of each wanted input. `function` gives one output for each upstream gradient.

    `saved` alters each array that JAX keeps for its backward pass.
    """

    def of_wanted(*values: Any) -> list[Any]:
        rest = iter(values)
        return list(
            function(*[next(rest) if w else x for x, w in zip(inputs, wanted, strict=True)])
        )

    chosen = [x for x, is_wanted in zip(inputs, wanted, strict=True) if is_wanted]
    if library == "torch":
        return _by_torch(of_wanted, chosen, upstreams)
    import jax

    outputs, pull = jax.vjp(of_wanted, *chosen)
    pull = jax.tree.map(saved, pull) if saved else pull
    return list(pull([g.astype(y.dtype) for y, g in zip(outputs, upstreams, strict=True)]))


def _by_torch(function: Function, inputs: Sequence[Any], upstreams: Sequence[Any]) -> list[Any]:
    import torch

    with torch.enable_grad():
        leaves = [x.detach().requires_grad_() for x in inputs]
        pairs = [p for p in zip(function(*leaves), upstreams, strict=True) if p[0].requires_grad]
        if not pairs:
            return [torch.zeros_like(x) for x in inputs]
        outputs, seeds = zip(*pairs, strict=True)
        found = torch.autograd.grad(outputs, leaves, seeds, materialize_grads=True)
    return [gradient.detach() for gradient in found]

"""Differentiable torch and JAX functions, as a forward and a backward kernel."""

import sys
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from .. import catalogue, dtypes
from ..engine.subject import Subject
from ..errors import UsageError
from ..history import History
from ..kernels import Kernel
from . import autodiff
from .case import positional_counts


def unwrap(backward: Any) -> tuple[Callable[..., Any], str | None]:
    """The function to call, and its library if it is a custom differentiable function."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    owner: Any = getattr(backward, "__self__", backward)
    if torch and isinstance(owner, type) and issubclass(owner, torch.autograd.Function):
        run = attrgetter("apply")(owner)

        # `apply` takes no keywords, so attributes follow the inputs in their given order.
        def apply(*inputs: Any, **attrs: Any) -> Any:
            return run(*inputs, *attrs.values())

        apply.__name__ = owner.__name__
        return apply, "torch"
    if jax and isinstance(backward, jax.custom_vjp | jax.custom_jvp):
        return backward, "jax"
    return backward, None


def library_of(kernel: Kernel, subject: Subject) -> str | None:
    """The library of a kernel that takes no upstream gradient, and so is a forward function."""
    op = catalogue.op_desc_of(subject.case, subject.dtype)
    required, accepted = positional_counts(kernel, op.attrs)
    takes_any = kernel.signature is not None and required == 0 and accepted == float("inf")
    is_module = hasattr(kernel.function, "forward")
    if subject.arrays not in ("torch", "jax") or required > len(op.inputs):
        return None
    return None if takes_any and not is_module else subject.arrays


def forward_kernels(kernel: Kernel, library: str) -> list[Kernel]:
    """The function as it is, and as it runs when it is differentiated: that is other code."""

    def differentiated(*inputs: Any, **attrs: Any) -> Any:
        leaves, rebuild = _flatten(inputs)
        if library == "torch":
            import torch

            with torch.enable_grad():
                leaves = [x.detach().requires_grad_(_is_float(x)) for x in leaves]
                outputs, rebuild = _flatten(kernel.function(*rebuild(leaves), **attrs))
            return rebuild([y.detach() for y in outputs])
        import jax

        def of_floats(*floats: Any) -> Any:
            rest = iter(floats)
            arguments = rebuild([next(rest) if _is_float(x) else x for x in leaves])
            return kernel.function(*arguments, **attrs)

        return jax.vjp(of_floats, *filter(_is_float, leaves))[0]

    recording = replace(kernel, function=differentiated, history=History())
    return [kernel, recording] if hasattr(kernel.function, "defvjp") else [recording]


def backward_kernel(kernel: Kernel, library: str, subject: Subject) -> Kernel:
    slots = list(catalogue.op_desc_of(subject.case, subject.dtype).inputs)
    chosen = subject.settings.grad_inputs or slots

    def backward(*arguments: Any, **attrs: Any) -> list[Any]:
        inputs, upstreams = arguments[: len(slots)], _flatten(arguments[len(slots) :])[0]
        leaves, rebuild = _flatten(inputs)
        wanted = [
            slot in chosen and _is_float(x)
            for slot, tensors in zip(slots, inputs, strict=True)
            for x in _flatten(tensors)[0]
        ]

        def forward(*values: Any) -> list[Any]:
            outputs = _flatten(kernel.function(*rebuild(values), **attrs))[0]
            return [y for y in outputs if _is_float(y)]

        return autodiff.gradients(library, forward, leaves, wanted, upstreams)

    if kernel.fills_out:
        raise UsageError(f"{kernel.op} fills `out`, and cannot be differentiated through that")
    declared = kernel.declared
    if when := declared.requires.when:
        limits = {"when": lambda *tensors, **attrs: when(*tensors[: len(slots)], **attrs)}
        declared = declared.model_copy(
            update={"requires": declared.requires.model_copy(update=limits)}
        )
    return Kernel(backward, f"{kernel.op}_grad", kernel.place, kernel.alias, declared)


def _flatten(tree: Any) -> tuple[list[Any], Callable[[Any], Any]]:
    """The arrays in nested lists and tuples, and a function that puts others in their places."""
    if not isinstance(tree, list | tuple):
        return [tree], lambda leaves: leaves[0]
    parts = [_flatten(item) for item in tree]

    def rebuild(leaves: Any) -> Any:
        rest = iter(leaves)
        items = [build([next(rest) for _ in own]) for own, build in parts]
        return items if isinstance(tree, list) else tuple(items)

    return [leaf for own, _ in parts for leaf in own], rebuild


def _is_float(array: Any) -> bool:
    return dtypes.is_float(dtypes.resolve(array.dtype))

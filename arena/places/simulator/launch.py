"""One launch: its arguments typed as the compiler types them, then every program in turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.compiler import ASTSource
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction, create_function_from_signature

from ..swap import Swap
from . import language
from .builder import BACKEND, BUILDER, SEMANTIC, TARGET, not_simulated
from .host import HostAsGpu, device_queries
from .memory import Memory
from .values import scalar

_GRID_LIMITS = (2**31 - 1, 65535, 65535)
_compiled: list[list[Any]] = []  # one list for each open `compiling` block


@contextmanager
def simulating() -> Iterator[None]:
    """A context in which every Triton launch runs on the host. It leaves nothing changed."""
    with (
        Swap(JITFunction, run=_run),
        Swap(InterpretedFunction, run=_run, __call__=_call),
        device_queries(),
        HostAsGpu().everywhere(),
    ):
        yield


@contextmanager
def compiling() -> Iterator[list[Any]]:
    """Also compile each launch on `cuda-sim` for sm_90, which needs no GPU. Gives the kernels."""
    _compiled.append([])
    try:
        yield _compiled[-1]
    finally:
        _compiled.pop()


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    """With TRITON_INTERPRET set, `x.max()` comes here. Triton's own call patches `tl` for good."""
    return language.callee(function)(*args, **kwargs)


def _run(function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
    if warmup:
        raise not_simulated("`warmup`, which gives a compiled kernel")
    jitted = language.as_jitted(function)
    for hook in function.pre_run_hooks:
        hook(*args, **kwargs)
    with torch._C.DisableTorchFunction():
        bound, types, options = _binder(jitted)(*args, **kwargs)
        if unknown := options.keys() - vars(BUILDER.options).keys():
            raise TypeError(f"{jitted.__name__} has no parameter {', '.join(sorted(unknown))}")
        if _compiled:
            _compiled[-1].append(_compile(jitted, kwargs, bound, types, options))
        _execute(jitted, _checked(grid(bound) if callable(grid) else grid), bound, types)


@contextmanager
def executing() -> Iterator[None]:
    # The builder needs to know the signs of integers, which the compiler's types do not have.
    with Swap(tl.dtype, to_ir=lambda dtype, builder: dtype), np.errstate(all="ignore"):
        yield


def _execute(jitted: Any, grid: tuple[int, ...], bound: dict[str, Any], types: list[Any]) -> None:
    with executing():
        BUILDER.memory = Memory([])
        values = {n: _value(v, t[0]) for (n, v), t in zip(bound.items(), types, strict=True)}
        program = language.callee(jitted)
        BUILDER.set_grid_dim(*grid)
        for z, y, x in product(*map(range, grid[::-1])):
            BUILDER.grid_idx = (x, y, z)
            program(**values)


_BINDERS: dict[Any, Any] = {}


def _binder(jitted: Any) -> Any:
    if jitted.fn not in _BINDERS:
        _BINDERS[jitted.fn] = create_function_from_signature(
            jitted.signature, jitted.params, BACKEND
        )
    return _BINDERS[jitted.fn]


def _compile(jitted: Any, kwargs: Any, bound: Any, types: Any, options: Any) -> Any:
    options, *source = jitted._pack_args(BACKEND, kwargs, bound, types, options)
    return triton.compile(ASTSource(jitted, *source), target=TARGET, options=vars(options))


def _checked(grid: Any) -> tuple[int, ...]:
    full = (*map(int, grid), 1, 1)[: max(3, len(grid))]
    if len(full) > 3 or any(n > limit for n, limit in zip(full, _GRID_LIMITS, strict=True)):
        raise RuntimeError(f"a grid of {tuple(grid)} is past CUDA's limits of {_GRID_LIMITS}")
    return full


@cache
def _dtype(name: str) -> Any:
    return tl.str_to_ty(name, None)


def _value(argument: Any, type_name: Any) -> Any:
    if isinstance(type_name, tuple):
        parts = list(map(_value, argument, type_name))
        return type(argument)(*parts) if hasattr(argument, "_fields") else tuple(parts)
    if type_name == "constexpr":
        return language.plain(argument)
    if type_name.startswith("tensordesc"):
        return _descriptor(argument)
    if type_name.startswith("*"):
        tensor = getattr(argument, "base", argument)  # `triton.reinterpret` wraps it
        if not tensor.is_cpu:
            raise not_simulated(f"a launch on a tensor that is on {tensor.device}")
        storage = tensor.untyped_storage()
        BUILDER.memory.regions.append((storage.data_ptr(), storage.data_ptr() + storage.nbytes()))
        argument = argument.data_ptr()
    return scalar(argument, _dtype(type_name))


def _descriptor(argument: Any) -> Any:
    base = _value(argument.base, triton.runtime.jit.mangle_type(argument.base))
    shape = [scalar(length, tl.int32) for length in argument.shape]
    strides = [*(scalar(stride, tl.int64) for stride in argument.strides[:-1]), tl.constexpr(1)]
    block = [tl.constexpr(length) for length in argument.block_shape]
    return SEMANTIC.make_tensor_descriptor(base, shape, strides, block, argument.padding)

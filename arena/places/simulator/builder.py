"""The operations of Triton's interpreter, mended wherever they differ from a GPU's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import InterpreterBuilder

from ...errors import UnsupportedError
from . import libdevice
from .memory import Memory
from .values import handle, numbers, rounded, stored_as

TARGET = GPUTarget("cuda", 90, 32)
BACKEND = make_backend(TARGET)
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)


def not_simulated(what: str) -> UnsupportedError:
    return UnsupportedError(f"cuda-sim cannot run {what}; check this kernel on cuda")


class Builder(InterpreterBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.options = BACKEND.parse_options({"enable_fp_fusion": True, "sanitize_overflow": False})
        limits = BACKEND.get_codegen_implementation(self.options)
        self.codegen_fns["min_dot_size"] = limits["min_dot_size"]
        self.memory = Memory([])

    def get_bf16(self, value: float) -> Any:
        return rounded(np.array([value], np.float32), tl.bfloat16)

    def get_null_value(self, type: Any) -> Any:
        return handle(np.zeros(1, stored_as(type.scalar)), type.scalar)

    def create_splat(self, ret_ty: Any, arg: Any) -> Any:
        return self.create_broadcast(arg, ret_ty.shape)

    def create_broadcast(self, arg: Any, shape: Any) -> Any:
        block = np.empty(shape, arg.data.dtype)  # quicker than `broadcast_to` at these sizes
        block[...] = arg.data
        return handle(block, arg.dtype)

    def cast_impl(self, src: Any, dst_type: Any) -> Any:
        return rounded(numbers(src), dst_type.scalar)

    def create_fp_to_fp(self, src: Any, dst_type: Any, rounding_mode: Any) -> Any:
        if "b15" in src.dtype.name + dst_type.scalar.name:
            raise not_simulated("float8e4b15")
        towards_zero = rounding_mode == ir.ROUNDING_MODE.RTZ
        return rounded(numbers(src), dst_type.scalar, towards_zero=towards_zero)

    def binary_op(self, lhs: Any, rhs: Any, op: Callable[..., Any]) -> Any:
        if op in _COMPARISONS:
            return handle(op(numbers(lhs), numbers(rhs)), tl.int1)
        if lhs.data.dtype == bool:  # an integer of one bit, which wraps around
            return rounded(op(lhs.data.astype(np.int8), rhs.data.astype(np.int8)) & 1, tl.int1)
        return rounded(op(numbers(lhs), numbers(rhs)), lhs.dtype)

    def unary_op(self, arg: Any, op: Callable[..., Any]) -> Any:
        return rounded(op(numbers(arg)), arg.dtype)

    def create_fcmpONE(self, lhs: Any, rhs: Any) -> Any:
        left, right = numbers(lhs), numbers(rhs)
        return handle((left < right) | (left > right), tl.int1)

    def create_minnumf(self, lhs: Any, rhs: Any) -> Any:
        return self.binary_op(lhs, rhs, _smaller)

    def create_maxnumf(self, lhs: Any, rhs: Any) -> Any:
        return self.binary_op(lhs, rhs, _larger)

    def create_clampf(self, arg: Any, lo: Any, hi: Any, propagate_nans: Any) -> Any:
        if propagate_nans == ir.PROPAGATE_NAN.NONE:
            return self.create_minnumf(self.create_maxnumf(arg, lo), hi)
        return self.create_minimumf(self.create_maximumf(arg, lo), hi)

    def create_ashr(self, lhs: Any, rhs: Any) -> Any:
        signed = f"i{lhs.data.itemsize}"
        return rounded(lhs.data.view(signed) >> rhs.data.astype(signed), lhs.dtype)

    def create_fma(self, x: Any, y: Any, z: Any) -> Any:
        return rounded(libdevice.fma(numbers(x), numbers(y), numbers(z)), z.dtype)

    def create_erf(self, arg: Any) -> Any:
        return self.create_extern_elementwise("", "", "__nv_erf", [arg], arg.dtype, True)

    def create_dot(self, a: Any, b: Any, d: Any, input_precision: Any, *_: Any) -> Any:
        left, right = numbers(a), numbers(b)
        if a.dtype == tl.float32 and input_precision == ir.INPUT_PRECISION.TF32:
            # Tensor cores ignore the low 13 bits; nothing rounds them.
            left, right = ((x.view(np.uint32) & 0xFFFFE000).view(x.dtype) for x in (left, right))
        wide = np.float64 if d.dtype.is_int() or d.dtype == tl.float64 else np.float32
        product = left.astype(wide, copy=False) @ right.astype(wide, copy=False)
        if d.dtype.is_int():
            product = product.astype(np.int64)
        return rounded(product + numbers(d), d.dtype)

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, args: list[Any], type: Any, is_pure: bool
    ) -> Any:
        result = libdevice.evaluate(symbol, [numbers(arg) for arg in args])
        if result is None:
            raise not_simulated(f"the library function {symbol}")
        return rounded(result, type.scalar)

    def create_inline_asm(self, *_: Any) -> Any:
        raise not_simulated("inline assembly")

    def create_int_to_ptr(self, src: Any, dst_type: Any) -> Any:
        self.memory.is_known = False
        return handle(src.data.astype(np.uint64), dst_type.scalar)

    def create_masked_load(self, ptrs: Any, mask: Any, other: Any, *_: Any, **hints: Any) -> Any:
        dtype = ptrs.get_element_ty()
        # Without `other`, the code that Triton generates starts from zero.
        fill = np.zeros(ptrs.data.shape, stored_as(dtype)) if other is None else other.data
        return handle(self.memory.load(ptrs.data, mask.data, fill, stored_as(dtype)), dtype)

    def create_masked_store(self, ptrs: Any, value: Any, mask: Any, *_: Any) -> None:
        self.memory.store(ptrs.data, mask.data, value.data)

    def create_atomic_cas(self, ptr: Any, cmp: Any, val: Any, *order: Any) -> Any:
        self.memory.check_write(ptr.data, np.ones(ptr.data.shape, bool), val.data.itemsize)
        return super().create_atomic_cas(ptr, cmp, val, *order)

    def create_atomic_rmw(self, op: Any, ptr: Any, val: Any, mask: Any, *order: Any) -> Any:
        self.memory.check_write(ptr.data, mask.data, val.data.itemsize)
        ptr, val, mask = (handle(np.ascontiguousarray(x.data), x.dtype) for x in (ptr, val, mask))
        if op == ir.ATOMIC_OP.XCHG:  # the interpreter exchanges only integers
            bits = handle(val.data.view(f"u{val.data.itemsize}"), val.dtype)
            old = super().create_atomic_rmw(op, ptr, bits, mask, *order)
            return handle(old.data.view(val.data.dtype), val.dtype)
        if op != ir.ATOMIC_OP.FADD or val.data.itemsize > 2:
            return super().create_atomic_rmw(op, ptr, val, mask, *order)
        # The interpreter has no bfloat16 adds. Each round serves every address once.
        before, waiting = np.zeros_like(val.data), mask.data.copy()
        while (lanes := np.flatnonzero(waiting)).size:
            turn = np.zeros_like(waiting)
            turn.flat[lanes[np.unique(ptr.data.flat[lanes], return_index=True)[1]]] = True
            before = self.memory.load(ptr.data, turn, before, before.dtype)
            self.memory.store(ptr.data, turn, self.create_fadd(handle(before, val.dtype), val).data)
            waiting &= ~turn
        return handle(before, val.dtype)


# `np.fmax` gives NaN for a signalling NaN in some lanes. A GPU ignores every kind.
def _larger(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where((a > b) | (b != b), a, b)


def _smaller(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where((a < b) | (b != b), a, b)


BUILDER = Builder()
SEMANTIC = TritonSemantic(BUILDER)

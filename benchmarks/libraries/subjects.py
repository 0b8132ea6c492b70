"""A row of the survey's tables, and the kernels that it stands for."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

FLOATS = ("float32", "float16", "bfloat16", "float64")
INTEGERS = ("int32", "int64", "int8")
NUMBERS = FLOATS + INTEGERS


@dataclass(frozen=True)
class Operator:
    name: str
    inputs: dict[str, Any]
    baseline: Callable[..., Any]
    torch: Callable[..., Any] | None = None
    jax: Callable[..., Any] | None = None
    onnx: str | None = None  # nodes in ONNX's text format, from the inputs to `out`
    dtypes: tuple[str, ...] = FLOATS
    options: dict[str, Any] = field(default_factory=dict)  # more keywords of `arena.check`

    def subjects(self) -> Iterator["Subject"]:
        for library in ("torch", "jax", "onnx"):
            for dtype in self.dtypes if getattr(self, library) else ():
                if (library, dtype) != ("onnx", "bfloat16"):  # its NumPy interface has none
                    yield Subject(library, self, dtype)


@dataclass(frozen=True)
class Subject:
    library: str
    operator: Operator
    dtype: str

    @property
    def name(self) -> str:
        return f"{self.library}/{self.operator.name}/{self.dtype}"

    @property
    def arrays(self) -> str:
        return "numpy" if self.library == "onnx" else self.library

    def kernel(self) -> Callable[..., Any]:
        stated = getattr(self.operator, self.library)
        if self.library == "onnx":
            return _through_onnx(stated, tuple(self.operator.inputs))
        if self.library == "jax":
            import jax

            return jax.jit(stated)
        return stated


def _through_onnx(nodes: str, names: tuple[str, ...]) -> Callable[..., np.ndarray]:
    import onnx
    import onnxruntime

    @functools.cache
    def session(dtypes: tuple[np.dtype, ...]) -> onnxruntime.InferenceSession:
        types = [
            onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(d)) for d in dtypes
        ]
        slots = ", ".join(f"{t.lower()}[] {n}" for t, n in zip(types, names, strict=True))
        header = '<ir_version: 11, opset_import: ["": 23]>'
        model = onnx.parser.parse_model(f"{header} kernel ({slots}) => (out) {{ {nodes} }}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return onnxruntime.InferenceSession(model.SerializeToString(), options)

    def kernel(*inputs: np.ndarray) -> np.ndarray:
        loaded = session(tuple(x.dtype for x in inputs))
        return loaded.run(None, dict(zip(names, inputs, strict=True)))[0]

    return kernel


def ints(name: str, *values: int) -> str:
    """An ONNX node for a list of integers."""
    return f"{name} = Constant<value_ints={list(values)}>() "


def like(name: str, value: float, other: str = "x") -> str:
    """ONNX nodes for a number with the dtype of `other`."""
    return f"{name}32 = Constant<value_float={value}>() {name} = CastLike({name}32, {other}) "

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import arena

MODEL = """
<ir_version: 8, opset_import: ["" : {opset}]>
softmax (float[b, m, n] x) => (float[b, m, n] y) {{ y = Softmax <axis = 1> (x) }}
"""


def softmax(opset):
    model = onnx.parser.parse_model(MODEL.format(opset=opset)).SerializeToString()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {"x": x})[0]


def baseline(x):
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def test_softmax():
    arena.check(softmax(opset=13), baseline, inputs={"x": "b m n"}, requires="finite")


def test_before_opset_13_it_is_another_operator():
    """It took all axes from `axis` on as one."""
    with pytest.raises(arena.PrecisionError):
        arena.check(softmax(opset=11), baseline, inputs={"x": "b m n"}, requires="finite")

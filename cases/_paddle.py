"""Paddle-Lite's own points: fixed shapes and data, and a stated tolerance in float32."""

import math
from typing import ClassVar

import numpy as np

import arena

from ._dtypes import FLOATS


class _PaddlePoints(arena.TestCase):
    """Takes its slots and baseline from `operator`, and the attributes from its own fields."""

    operator: ClassVar[type[arena.OpCase]]
    dtypes = FLOATS

    def prepare_op_desc(self) -> arena.OpDesc:
        return self._open_case().prepare_op_desc()

    def run_baseline(self, scope: arena.Scope) -> None:
        self._open_case().run_baseline(scope)

    def _open_case(self) -> arena.OpCase:
        shared = self.operator.model_fields
        return self.operator(**{k: v for k, v in self.parameters().items() if k in shared})


def counting(shape: tuple[int, ...], start: int = 0) -> np.ndarray:
    return np.arange(start, start + math.prod(shape), dtype=float).reshape(shape)

"""The diagnoses that need no experiment, for two tensors that came from files."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ..compare.tolerance import Tolerance
from ..diagnosis import arrangement
from ..diagnosis.evidence import Diagnosis, Result
from ..dtypes import DTYPES, is_float, name_of, widen

_LARGEST = 2**22  # elements: the rules work on float64 copies
_RULES = (
    arrangement.constant_result,
    arrangement.moved_elements,
    arrangement.factor_or_offset,
    arrangement.region,
    arrangement.crowded_region,
    arrangement.rounded_to_narrower,
)


@np.errstate(all="ignore")
def find_pattern(
    name: str, actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance
) -> Diagnosis | None:
    if actual.size > _LARGEST or not {name_of(actual.dtype), name_of(expected.dtype)} <= {*DTYPES}:
        return None
    wrong = tolerance.wrong_among(actual.ravel(), expected.ravel())
    if wrong is None:
        return None
    # The rules allow for the roundings of the expected dtype, which must be the coarser.
    narrower = (
        is_float(actual.dtype) and is_float(expected.dtype) and actual.itemsize < expected.itemsize
    )
    coarser = actual.dtype if narrower else expected.dtype
    known: Any = SimpleNamespace(
        rounded={name: expected.astype(name_of(coarser))}, references={name: widen(expected)}
    )
    result = Result(known, name, {name: actual}, wrong.reshape(actual.shape))
    evidence: Any = SimpleNamespace(roomy=result, mattered=SimpleNamespace(sizes={}))
    return next(filter(None, (rule(evidence) for rule in _RULES)), None)

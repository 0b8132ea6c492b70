"""Tests the tests: which wrong kernels would a case let through?"""

import warnings

import numpy as np

from ..errors import UsageError
from . import flags, survival
from .findings import Verdict
from .loading import suites_in
from .suite import Suite

__all__ = ["Suite", "Verdict", "audit", "suites_in"]


def audit(suite: Suite) -> Verdict:
    verdict = Verdict(suite.op, suite.path, suite.class_names, len(suite.points))
    # Wrong versions divide by zero and overflow as a matter of course.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            verdict.findings += flags.findings(suite)
            verdict.versions, found = survival.blind_spots(suite)
            verdict.findings += found
        except UsageError as error:
            verdict.error = str(error)
    return verdict

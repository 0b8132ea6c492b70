"""The one comparator, behind `assert_close`, the engine and `arena diff`."""

from .closeness import assert_close
from .host import compare, describe, identical
from .measure import largest_errors, ulp_errors

__all__ = ["assert_close", "compare", "describe", "identical", "largest_errors", "ulp_errors"]

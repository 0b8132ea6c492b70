"""Error budgets: how far rounding can move each element of a baseline's result."""

from ..tracing import elementwise
from .acceptance import Assessment, Budget
from .derivation import derive
from .vocabulary import between

__all__ = ["Assessment", "Budget", "between", "derive", "elementwise"]

"""Arena: precision testing for tensor kernels.

PYTEST_DONT_REWRITE: `arena run` imports this package before pytest could rewrite it.
"""

# Every pytest run in the environment imports this package for its plugin, so names load on use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .budget import between as between
    from .budget import elementwise as elementwise
    from .case import TestCase as TestCase
    from .compare import assert_close as assert_close
    from .domain import assume as assume
    from .dtypes import round_to as round_to
    from .errors import PrecisionError as PrecisionError
    from .errors import UsageError as UsageError
    from .gradients import check_grad as check_grad
    from .inputs import Input as Input
    from .inputs import Size as Size
    from .kernels import kernel as kernel
    from .native_kernels import native as native
    from .one_call import check as check
    from .op_case import OpCase as OpCase
    from .op_desc import OpDesc as OpDesc
    from .places import Place as Place
    from .report.model import Report as Report
    from .requirements import Requires as Requires
    from .scope import Scope as Scope
    from .sweeps import sweep as sweep
    from .tester import Arena as Arena

_HOMES = {
    "Arena": "tester",
    "Input": "inputs",
    "OpCase": "op_case",
    "OpDesc": "op_desc",
    "Place": "places",
    "PrecisionError": "errors",
    "Report": "report.model",
    "Requires": "requirements",
    "Scope": "scope",
    "Size": "inputs",
    "TestCase": "case",
    "UsageError": "errors",
    "assert_close": "compare",
    "assume": "domain",
    "between": "budget",
    "check": "one_call",
    "check_grad": "gradients",
    "elementwise": "budget",
    "kernel": "kernels",
    "native": "native_kernels",
    "round_to": "dtypes",
    "sweep": "sweeps",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__

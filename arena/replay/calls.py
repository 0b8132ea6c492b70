"""The public call that leads to a verdict, as a replay makes it and a regression test writes it."""

from typing import Any, NamedTuple

import arena

from .. import places
from ..call_case import CallCase
from ..engine.subject import Subject, forward_of
from ..errors import UsageError
from ..kernels import Kernel
from .references import Unnamed
from .values import stated_fields


class Call(NamedTuple):
    function: str  # of the package
    arguments: list[Any]
    keywords: dict[str, Any]
    method: str | None = None  # of its result
    method_keywords: dict[str, Any] = {}
    kernel_module: str | None = None  # whose import registers the kernel

    def make(self) -> None:
        result = getattr(arena, self.function)(*self.arguments, **self.keywords)
        if self.method:
            getattr(result, self.method)(**self.method_keywords)


def call_of(subject: Subject) -> Call:
    forward = forward_of(subject)
    case, kernel, is_grad = forward.case, subject.kernel, forward is not subject
    if not _can_be_found(subject.place):
        raise Unnamed
    defaults = type(subject.options).model_fields
    options = {k: v for k, v in vars(subject.options).items() if v != defaults[k].default}
    if isinstance(case, CallCase):
        return _check(case, kernel, subject, options, is_grad)
    keywords: dict[str, Any] = {"exclude_outs": subject.excluded} if subject.excluded else {}
    if is_grad:
        fields = vars(subject.case)
        limits = {"delta": fields["step"], "max_grad_delta": fields["relative_error"]}
        keywords = {name: limit for name, limit in limits.items() if limit}
    method = "test_grad" if is_grad else "test_precision"
    home = None if kernel.bundled else kernel.module
    return Call("Arena", [case, subject.place.name], options, method, keywords, home)


def _check(
    case: CallCase, kernel: Kernel, subject: Subject, options: dict[str, Any], is_grad: bool
) -> Call:
    options.pop("dtype", None)
    declared, settings = stated_fields(kernel.declared), dict(case.point_settings or {})
    settings["wrt"] = settings.pop("grad_inputs", None)
    keywords = {
        "inputs": case.specs,
        "dtypes": declared.pop("dtypes", None) and [subject.dtype],
        "place": subject.place.name if subject.place.name != "cpu" else None,
        "attrs": case.attrs or None,
        "judge": case.judgement,
    }
    keywords = {k: v for k, v in (keywords | settings | declared).items() if v is not None}
    name = "check_grad" if is_grad else "check"
    return Call(name, [kernel.function, case.function], keywords | options)


def _can_be_found(place: places.Place) -> bool:
    try:
        return places.find(place.name) is place
    except UsageError:
        return False

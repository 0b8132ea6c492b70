"""The verdicts that a case asks for: each point on each place, in each dtype, for each alias."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import catalogue, dtypes, places, registry
from ..case import TestCase
from ..engine.verdict import decide
from ..errors import UnsupportedError
from ..kernels import Kernel
from ..places import Place
from ..report.model import Report, Status
from ..sweeps import label
from ..tester import Arena


class Target(NamedTuple):
    """What a point runs against."""

    op: str
    is_grad: bool
    place: str
    dtype: str
    alias: str = "def"
    # Where there is nothing to run. Such a target is reported once for all points of a case.
    status: Status | None = None
    reason: str | None = None
    is_catalogue: bool = False  # a bundled kernel under its bundled case

    @property
    def label(self) -> str:
        alias = "" if self.alias == "def" else label(self.alias)
        return "-".join(filter(None, [self.place, self.dtype, alias]))


class Job(NamedTuple):
    point: TestCase
    target: Target
    id: str

    @property
    def kind(self) -> str:
        return "grad" if self.target.is_grad else "precision"

    def run(self, options: dict[str, Any]) -> Report:
        __tracebackhide__ = True
        point, target = self.point, self.target
        if target.is_catalogue:  # nobody's own code is at stake, and there are thousands of these
            options = {"effort": "quick"} | options
        tester = Arena(point, target.place, alias=target.alias, dtype=target.dtype, **options)
        if target.is_grad:
            return tester.test_grad(tester.settings.delta, tester.settings.max_grad_delta)
        kernel = registry.find(target.op, tester.place, target.dtype, target.alias)
        # The operator is known already; only a bundled kernel has its slots checked.
        return tester.test_precision() if kernel.bundled else decide(tester.subject(kernel))

    def without_verdict(self, status: Status, reason: str | None, seed: int) -> Report:
        target = self.target
        params = {} if target.status else self.point.parameters()
        return Report(
            case=self.point.case_name(),
            op=f"{target.op}_grad" if target.is_grad else target.op,
            params={name: repr(value) for name, value in params.items()},
            place=target.place,
            dtype=target.dtype,
            alias=target.alias,
            seed=seed,
            status=status,
            reason=reason,
        )


@dataclass
class Plan:
    """The jobs of one case. An empty choice means all."""

    case: type[TestCase]
    places: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    aliases: Sequence[str] = ()
    ops: Sequence[str] = ()
    kernels: Sequence[Kernel] = ()
    seen_ops: set[str] = field(default_factory=set)

    def __iter__(self) -> Iterator[Job]:
        targets: dict[Any, list[tuple[Target, str]]] = {}
        reported: set[Target] = set()
        repeats: dict[str, int] = {}
        for point in self.case.all_points():
            key = catalogue.op_of(point), point.settings().dtypes
            if key not in targets:
                self.seen_ops.add(key[0])
                targets[key] = [(target, target.label) for target in self._targets(*key)]
            name = point.point_id()
            repeats[name] = count = repeats.get(name, 0) + 1
            # Points may differ only in their settings, or in what a label leaves out.
            name = "-".join(filter(None, [name, f"nr:{count}" if count > 1 else ""]))
            for target, where in targets[key]:
                if target.status is None:
                    yield Job(point, target, f"{name}-{where}" if name else where)
                elif target not in reported:
                    reported.add(target)
                    several = len({op for op, _ in targets}) > 1
                    yield Job(point, target, f"{label(target.op)}-{where}" if several else where)

    def _targets(self, op: str, stated: Sequence[str] | None) -> Iterator[Target]:
        wants_forward = not self.ops or op in self.ops
        if not wants_forward and f"{op}_grad" not in self.ops:
            return
        if not registry.places_of(op):
            # A fixture may yet register the kernel; if none does, the item names the mistake.
            choices = self.places or ["cpu"], self._dtypes(stated, ()), self.aliases or ["def"]
            yield from (Target(op, False, *choice) for choice in itertools.product(*choices))
            return
        is_namesake = not self.case.is_bundled() and any(
            kernel.alias == "def" for kernel in registry.own_kernels(op)
        )
        only_own = is_namesake or bool(self.kernels)
        for is_grad in (False, True) if wants_forward else (True,):
            name = f"{op}_grad" if is_grad else op
            for place in map(places.find, self.places or places.names()):
                has_bundled = not only_own and place.kernel_place in registry.places_of(name)
                yield from self._on_place(op, is_grad, place, stated, has_bundled, only_own)

    def _on_place(
        self,
        op: str,
        is_grad: bool,
        place: Place,
        stated: Sequence[str] | None,
        has_bundled: bool,
        only_own: bool,
    ) -> Iterable[Target]:
        name = f"{op}_grad" if is_grad else op
        anywhere = [kernel for kernel in registry.own_kernels(name) if self._is_chosen(kernel)]
        own = [kernel for kernel in anywhere if kernel.place == place.kernel_place]
        wants_bundled = not only_own and (not self.aliases or "def" in self.aliases)

        def nothing(status: Status, reason: str) -> list[Target]:
            names = self._dtypes(stated, (), is_grad)
            return [Target(op, is_grad, place.name, n, "def", status, reason) for n in names]

        if not (own or has_bundled):
            was_asked_for = self.places and not is_grad and (anywhere or wants_bundled)
            reason = f"{op} has no kernel on {place.name}"
            return nothing("unsupported", reason) if was_asked_for else []
        if missing := place.missing():
            reason = f"place {place.name!r} is missing: {missing}"
            status: Status = "error" if self.places else "skipped"
            return nothing(status, reason) if own or wants_bundled else []
        kernels = own if only_own else [*filter(self._is_chosen, registry.kernels_of(name, place))]
        return self._of_kernels(op, is_grad, place, kernels, stated)

    def _of_kernels(
        self,
        op: str,
        is_grad: bool,
        place: Place,
        kernels: list[Kernel],
        stated: Sequence[str] | None,
    ) -> Iterator[Target]:
        for alias in sorted({kernel.alias for kernel in kernels}, key=lambda a: (a != "def", a)):
            named = [kernel for kernel in kernels if kernel.alias == alias]
            named = [kernel for kernel in named if kernel.bundled == named[0].bundled]
            for dtype in self._dtypes(stated, named, is_grad):
                is_catalogue = named[0].bundled and self.case.is_bundled()
                target = Target(op, is_grad, place.name, dtype, alias, is_catalogue=is_catalogue)
                try:
                    registry.find(named[0].op, place, dtype, alias)
                except UnsupportedError as error:
                    target = target._replace(status="unsupported", reason=str(error))
                yield target

    def _is_chosen(self, kernel: Kernel) -> bool:
        return (not self.aliases or kernel.alias in self.aliases) and (
            not self.kernels or kernel in self.kernels
        )

    def _dtypes(
        self, stated: Sequence[str] | None, kernels: Iterable[Kernel], is_grad: bool = False
    ) -> list[str]:
        if stated:
            names = [name for name in stated if not self.dtypes or name in self.dtypes]
        else:
            declared = [n for kernel in kernels for n in kernel.declared.dtypes or ["float32"]]
            names = list(self.dtypes or declared or ["float32"])
        return [name for name in dict.fromkeys(names) if not is_grad or name in dtypes.FLOATS]

"""Everything that one verdict is about."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, NonNegativeInt

from ..case import TestCase
from ..errors import unknown
from ..kernels import Kernel
from ..places import Place
from ..precision import Precision
from ..probes.effort import EFFORTS
from ..probes.probe import Probe
from ..probes.source import Source
from ..settings import Settings
from ..validation import DtypeName, ErrorLimit, Model
from .trial import Trial, build


def _effort_name(name: Any) -> str:
    if name not in EFFORTS:
        raise unknown("effort", name, EFFORTS)
    return name


class Options(Model):
    model_config = ConfigDict(title="Arena")

    alias: str = "def"
    dtype: DtypeName = "float32"
    seed: NonNegativeInt = 0
    abs_error: ErrorLimit | None = None
    rel_error: ErrorLimit | None = None
    effort: Annotated[str, BeforeValidator(_effort_name)] = "default"
    exhaustive: bool = False  # all 2^32 values, for a unary float32 kernel
    huge_offsets: bool = False  # views whose offsets pass 2^31
    protect_pages: bool = False  # buffers that end at a protected page
    example: dict[str, Any] | None = None  # a trial to run first, as a regression test states it


@dataclass(slots=True)
class Subject:
    case: TestCase
    settings: Settings
    kernel: Kernel
    place: Place
    options: Options
    seed: int  # of this point
    precision: Precision
    tolerance: tuple[float, float] | None  # stated: absolute, relative
    excluded: tuple[str, ...] = ()
    dtype: str = field(init=False)
    arrays: str = field(init=False)  # the kind that the kernel gets

    def __post_init__(self) -> None:
        self.dtype = self.options.dtype
        self.arrays = self.kernel.declared.arrays or self.place.arrays

    def at(self, case: TestCase) -> "Subject":
        """The same kernel under another point or case."""
        return replace(self, case=case, settings=case.settings(), excluded=())

    def trial(self, probe: Probe) -> Trial:
        requires = self.kernel.declared.requires
        return build(self.case, Source(probe, self.dtype, self.seed, self.settings.sizes, requires))


def forward_of(subject: Subject) -> Subject:
    """For a gradient check, the subject of its forward operator."""
    forward = vars(subject.case).get("forward")
    return forward if isinstance(forward, Subject) else subject

"""What may vary in a case, as its declared point shows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import arrays
from ..inputs import ANY_SIZE, Size
from ..op_desc import tensor_names
from . import layouts
from .draw import Draw
from .probe import OUTPUTS

if TYPE_CHECKING:
    from ..engine.subject import Subject
    from ..op_desc import OpDesc
    from ..probes.source import Source


@dataclass(slots=True)
class Space:
    declared: dict[str, int]
    limits: dict[str, Size]
    draws: dict[str, Draw]
    patterns: dict[str, list[str]]  # by draw
    layouts: dict[str, list[str]]  # by tensor, besides dense

    @classmethod
    def of(cls, subject: Subject, source: Source, op: OpDesc) -> Space:
        requires, written = subject.kernel.declared.requires, tensor_names(op.outputs)
        names = [*tensor_names(op.inputs), *[OUTPUTS][: subject.kernel.fills_out]]
        dense = [name for name, spec in source.inputs.items() if spec.contiguous]
        if dense and len(dense) == len(source.inputs):
            dense.append(OUTPUTS)
        permitted = {
            name: layouts.permitted(
                contiguous=requires.contiguous or name in dense,
                unit_stride=requires.unit_stride,
                aligned=requires.aligned,
                written=name == OUTPUTS or name in written,
            )
            for name in names
            if arrays.has_strides(subject.arrays) and name not in source.layouts
        }
        # An absolute tolerance was chosen for data of ordinary size.
        moderate = bool(subject.tolerance and not subject.tolerance[1])
        patterns = {
            key: draw.pattern_names(moderate=moderate) for key, draw in source.draws.items()
        }
        return cls(
            source.sizes,
            source.limits,
            source.draws,
            {key: names for key, names in patterns.items() if names},
            {name: choices for name, choices in permitted.items() if choices},
        )

    @property
    def ranks(self) -> list[str]:
        return [name for name in self.declared if name.startswith("*")]

    def limit(self, name: str) -> Size:
        return self.limits.get(name, ANY_SIZE)

    def axes(self, ranks: dict[str, int] | None = None) -> list[str]:
        """The names of all lengths, when the starred names have these ranks."""
        names: list[str] = []
        for name, size in self.declared.items():
            if name.startswith("*"):
                names += [f"{name[1:]}[{i}]" for i in range(-(ranks or {}).get(name, size), 0)]
            elif "[" not in name:
                names.append(name)
        return names

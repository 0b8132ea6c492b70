"""What a failure depends on, as shrinking found it."""

from dataclasses import dataclass, field

from ..probes.probe import OUTPUTS


@dataclass(slots=True)
class Mattered:
    """What shrinking could not take away, each confirmed by a trial that passed without it."""

    layouts: dict[str, str] = field(default_factory=dict)
    broadcast: list[str] = field(default_factory=list)
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)  # fails at, passes at
    values: dict[str, str] = field(default_factory=dict)  # the pattern, by tensor
    any_values: bool = False

    def sentences(self) -> list[str]:
        def subject(name: str) -> str:
            return f"rank of {name}" if name[0] == "*" else name

        return [
            *(
                f"fails at {subject(n)} = {bad}, passes at {good}"
                for n, (bad, good) in self.sizes.items()
            ),
            *(
                f"fails with {'the output' if name == OUTPUTS else name} {layout}, passes dense"
                for name, layout in self.layouts.items()
            ),
            *(f"only when {name} is broadcast" for name in self.broadcast),
            *(f"needs values '{pattern}' in {name}" for name, pattern in self.values.items()),
            *["any values"][: self.any_values],
        ]

"""Makes one probe from a few wishes, and seeded choices for all that they leave open."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from .probe import Probe
from .space import Space

Item = TypeVar("Item")


class Chooser:
    def __init__(self, space: Space, seed: int, longest: int) -> None:
        self.space, self.longest = space, longest
        # Only `random()` is promised to give the same numbers in every Python release.
        self._random = random.Random(seed).random
        self.axes = space.axes()

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random() * len(items))]

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        return sorted(items, key=lambda item: self._random())

    def _medium(self) -> dict[str, int]:
        return {axis: self.pick((9, 13, 16, 18, 21, 35)) for axis in self.shuffled(self.axes)[:2]}

    def _one_long(self) -> dict[str, int]:
        return {axis: self.pick((67, 128, 141)) for axis in self.shuffled(self.axes)[:1]}

    def _everywhere(self, layout: str) -> dict[str, str]:
        return dict.fromkeys(self.space.layouts, layout)

    def _any_layouts(self) -> dict[str, str]:
        return {name: self.pick(choices) for name, choices in self.space.layouts.items()}

    def _probe(
        self,
        wanted: Mapping[str, int],
        pattern: str | Mapping[str, str] = "normal",
        layout: Mapping[str, str] | None = None,
        broadcast: Mapping[str, tuple[int, ...]] | None = None,
        calls: int = 1,
    ) -> Probe:
        """A probe with these choices where they are allowed, and small random ones for the rest."""
        space = self.space
        sizes = {n: space.limit(n).nearest(wanted.get(n, space.declared[n])) for n in space.ranks}
        axes = space.axes(sizes)
        for axis in axes:
            small = self.pick((2, 3, 4, 5) if len(axes) < 5 else (2, 3))
            sizes[axis] = self._length(axis, wanted.get(axis, small))
        values = {}
        for key, names in space.patterns.items():
            name = pattern if isinstance(pattern, str) else pattern.get(key, "normal")
            # Indices and masks have patterns of their own, which take turns beside the others.
            is_long = max(sizes.values(), default=0) > 4096
            varies = "small integers" not in names and self._random() < 0.4 and not is_long
            values[key] = name if name in names else self.pick(names) if varies else "normal"
        return Probe(
            sizes,
            values,
            {n: name for n, name in (layout or {}).items() if name in space.layouts.get(n, ())},
            broadcast or {},
            salt=int(self._random() * 2**31),
            calls=calls,
        )

    def _length(self, axis: str, wanted: int) -> int:
        limit = self.space.limit(axis)
        if limit.allows(wanted) and wanted <= self.longest:
            return wanted
        if limit.choices:
            return limit.nearest(self.pick(limit.choices))
        # Small lengths stay varied where they would all round up to the same one.
        if 0 < wanted < limit.min + limit.multiple_of:
            wanted = (
                max(limit.min, 1)
                + (wanted - 1) % (17 if limit.multiple_of < 3 else 3) * limit.multiple_of
            )
        return limit.nearest(min(wanted, self.longest))

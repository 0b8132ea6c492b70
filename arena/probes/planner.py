"""The probes of one round: every kind of size, layout and value, alone and in pairs."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from . import layouts
from .chooser import Chooser
from .probe import LOWER_RANK, ORDINARY, Probe

_SMALL = range(1, 18)
_AROUND_TILES = [2**k + step for k in range(5, 9) for step in (-1, 0, 1)]
_BETWEEN_TILES = [20, 24, 48, 96, 100, 192, 200, 384]
_LONG = [511, 512, 513, 1023, 1024, 1025, 2049]
_CORNERS = ("large positive", "large negative", "zeros", "NaN first", "inf first", "tiny")
_MIXES = [
    ("tiny", "large"),
    ("large", "tiny"),
    ("positive", "negative"),
    ("negative", "positive"),
    ("zeros", "negative"),
    ("large negative", "large positive"),
    ("large positive", "large negative"),
    ("constant", "offset"),
    ("small integers", "halves"),
    ("NaN inside", "zeros"),
    ("zero rows", "inf inside"),
]


class Planner(Chooser):
    def stages(self) -> list[list[Probe]]:
        stages = (
            *(self._small_sizes, self._tails, self._tiles, self._degenerate, self._ranks),
            *(self._flat, self._broadcasts, self._layouts, self._values, self._operands),
            self._long_axes,
        )
        return [list(stage()) for stage in stages]

    def essentials(self) -> list[Probe]:
        """The commonest faults, several to a probe. No sample of the plan goes without these."""
        last, strided = self.axes[-1:], self._everywhere
        broadcast = [
            {key: draw.broadcastable[:1]}
            for key, draw in self.space.draws.items()
            if draw.broadcastable
        ]
        return [
            self._probe(dict.fromkeys(self.axes[-3:], 19) | dict.fromkeys(last, 35), "negative"),
            self._probe(self._medium(), "NaN inside", strided("stepped")),
            self._probe(self._medium(), "large", strided("transposed")),
            self._probe(dict.fromkeys(last, 1027), "positive"),
            self._probe(self._one_long(), "small integers", strided("sliced")),
            *(self._probe({}, broadcast=axes) for axes in broadcast[:2]),
            self._probe(dict.fromkeys(last, 0)),
            self._probe({}, "tiny", strided("offset")),
            self._probe(dict.fromkeys(last, 67), "rows -inf first"),
            self._probe(self._medium(), "offset", strided("pitched")),
            self._probe({}, "whole range"),
        ]

    def descent(self) -> list[Probe]:
        """To run last: a workspace that a longer call has filled still holds its remains, and a
        cache that knows a tensor by its shape and a few elements takes it for the one before."""
        twin = self._probe(dict.fromkeys(self.axes[-2:], 9))
        values = dict.fromkeys(twin.values, "fixed ends")
        return [replace(twin, values=values, salt=salt) for salt in (1, 2)] + [
            self._probe(dict.fromkeys(self.axes, rest) | {axis: length}, "positive")
            for axis in self.axes[-3:]
            for length, rest in ((700, 1), (150, 1), (70, 3), (5, 2))
        ]

    def _small_sizes(self) -> Iterator[Probe]:
        """Each of 1 to 17 on every axis, two axes at a time."""
        for group in zip(self.axes[::2], [*self.axes[1::2], None], strict=False):
            for sign in ("positive", "negative"):
                for sizes in zip(self.shuffled(_SMALL), self.shuffled(_SMALL), strict=True):
                    wanted = {name: size for name, size in zip(group, sizes, strict=True) if name}
                    yield self._probe(wanted, sign)

    def _tails(self) -> Iterator[Probe]:
        for axis in self.axes:
            lengths = [*_AROUND_TILES, *self.shuffled(_BETWEEN_TILES)[:4], *_LONG]
            for length, pattern in zip(lengths, itertools.cycle(self.shuffled(ORDINARY[1:]))):
                yield self._probe({axis: length}, pattern)
            for length in (33, 130, 1027):  # a single row often takes a path of its own
                yield self._probe(dict.fromkeys(self.axes, 1) | {axis: length}, "positive")
            for choice in self.space.limit(axis).choices or ():
                yield self._probe({axis: choice}, "normal")

    def _tiles(self) -> Iterator[Probe]:
        """Several axes past a tile at once, with and without a remainder."""
        if len(self.axes) < 2:
            return
        for pair in self.shuffled(itertools.combinations(self.axes, 2))[:6]:
            for lengths in ((33, 67), (131, 65), (64, 32), (257, 130)):
                wanted = dict(zip(self.shuffled(pair), lengths, strict=True))
                yield self._probe(wanted, self.pick(ORDINARY))
        for cycle in ((17, 19, 23), (33, 35, 47), (16, 32, 48), (65, 67, 79), (129, 131, 150)):
            wanted = dict(zip(self.shuffled(self.axes), itertools.cycle(cycle)))
            yield self._probe(wanted, self.pick(ORDINARY), calls=3)

    def _degenerate(self) -> Iterator[Probe]:
        for axis in self.axes:
            yield self._probe({axis: 0}, calls=3)
            yield self._probe(dict.fromkeys(self.axes, 1) | {axis: 19})
            yield self._probe(dict.fromkeys(self.axes, 9) | {axis: 1}, layout=self._any_layouts())
        for length in (0, 1, 2, 3, 4, 8, 16, 32, 64) if self.axes else ():
            yield self._probe(dict.fromkeys(self.axes, length), calls=3 if length == 4 else 1)
        for pair in self.shuffled(itertools.combinations(self.axes, 2))[:10]:
            yield self._probe(dict.fromkeys(pair, self.pick((3, 5, 8))))
            yield self._probe(dict.fromkeys(pair, 1))
            if len(self.axes) > 2:
                yield self._probe(dict.fromkeys(self.axes, 1) | dict.fromkeys(pair, 3))
        single = dict.fromkeys(self.space.ranks, 0) | dict.fromkeys(self.axes, 1)
        for pattern in _CORNERS:
            yield self._probe(single, pattern)

    def _ranks(self) -> Iterator[Probe]:
        for name, rank in itertools.product(self.space.ranks, range(7)):
            yield self._probe({name: rank})
            yield self._probe({name: rank}, "negative", self._any_layouts())
            yield self._probe({name: rank}, "large")
            axes = self.space.axes({name: rank})
            if axes and rank:
                yield self._probe({name: rank, self.pick(axes): self.pick((1, 17, 33))})
            for layout in ("channels-last", "column-major") if rank in (3, 4, 5) else ():
                yield self._probe({name: rank}, layout=self._everywhere(layout))

    def _flat(self) -> Iterator[Probe]:
        """A kernel for any rank sees one long row, whose tail is that of the element count."""
        for name in self.space.ranks:
            for length in (*_SMALL, *_AROUND_TILES, 1025):
                ones = dict.fromkeys(self.axes, 1)
                wanted = ones | {name: 1, f"{name[1:]}[-1]": length}
                yield self._probe(wanted, self.pick(ORDINARY[1:]))

    def _broadcasts(self) -> Iterator[Probe]:
        options = {
            key: [
                axes
                for count in (1, 2, len(draw.broadcastable))
                for axes in itertools.combinations(draw.broadcastable, count)
            ]
            for key, draw in self.space.draws.items()
            if draw.broadcastable
        }
        for key, choices in options.items():
            for axes in self.shuffled(dict.fromkeys(choices))[:10]:
                yield self._probe({}, broadcast={key: axes})
                yield self._probe(self._medium(), "normal", self._any_layouts(), {key: axes})
                yield self._probe(dict.fromkeys(self.axes, 4), broadcast={key: axes})
                for axis in self.shuffled(self.axes)[:4]:
                    yield self._probe({axis: 1}, broadcast={key: axes})
        for _ in range(12 if options else 0):
            chosen = {key: self.pick(choices) for key, choices in options.items()}
            yield self._probe({}, broadcast=chosen)
            if ranks := {name: self.pick((3, 4, 5)) for name in self.space.ranks}:
                axes = tuple(self.shuffled([LOWER_RANK, *range(5)])[:3])
                yield self._probe(ranks, broadcast={self.pick(list(options)): axes})

    def _layouts(self) -> Iterator[Probe]:
        for name, choices in self.space.layouts.items():
            for layout in choices:
                yield self._probe({}, layout={name: layout}, calls=3)
                yield self._probe(self._medium(), self.pick(ORDINARY), {name: layout})
        names = list(self.space.layouts)
        for layout in layouts.STRIDED:
            everywhere = self._everywhere(layout)
            yield self._probe(dict.fromkeys(self.axes, self.pick((4, 8, 16))), layout=everywhere)
            yield self._probe(self._one_long(), layout=everywhere)
        for pair in self.shuffled(itertools.combinations(names, 2))[:6]:
            for _ in range(4):
                yield self._probe({}, layout={n: self.pick(self.space.layouts[n]) for n in pair})

    def _values(self) -> Iterator[Probe]:
        """Each pattern in all operands: small, long on either end, and off the dense path."""
        every = dict.fromkeys(name for names in self.space.patterns.values() for name in names)
        strided = itertools.cycle(self.shuffled(("stepped", "transposed", "sliced")))
        for pattern in every:
            yield self._probe({axis: self.pick((3, 5, 6, 7)) for axis in self.axes[-2:]}, pattern)
            if self.axes:
                yield self._probe({self.axes[-1]: self.pick((263, 300, 333, 523))}, pattern)
            if self.axes[:-1]:
                yield self._probe({self.pick(self.axes[:-1]): self.pick((70, 133, 260))}, pattern)
            layout = self._everywhere(next(strided))
            yield self._probe(self._medium(), pattern, layout)

    def _operands(self) -> Iterator[Probe]:
        """Each pattern in one operand at a time, and unlike patterns in two."""
        keys = list(self.space.patterns)
        if len(keys) < 2:
            return
        for key in keys:
            for pattern in self.space.patterns[key]:
                sizes = self.pick([{}, self._medium(), self._one_long()])
                yield self._probe(sizes, dict.fromkeys(keys, "normal") | {key: pattern})
        for pair in self.shuffled(itertools.combinations(keys, 2))[:3]:
            for mix in _MIXES:
                yield self._probe(self._medium(), dict(zip(pair, mix, strict=True)))

    def _long_axes(self) -> Iterator[Probe]:
        """Like-signed data shows a narrow accumulator, zero-mean data narrow inputs, and sparse
        integers a dropped term."""
        for axis in self.axes:
            rest = dict.fromkeys(self.axes, 2)
            yield self._probe(rest | {axis: 1500}, "positive", calls=24)
            for pattern in ("positive", "normal", "sparse integers", "constant", "highest"):
                if any(pattern in names for names in self.space.patterns.values()):
                    yield self._probe(rest | {axis: self.pick((4097, 4099, 4111))}, pattern)
            length = self.longest // 2 + self.pick((3, 5, 1031))
            yield self._probe(rest | {axis: length}, "sparse integers")
            yield self._probe(dict.fromkeys(self.axes, 1) | {axis: length + 2000}, "positive")
        for axis in self.axes[-2:]:  # the largest value comes last, where an index is largest
            yield self._probe(dict.fromkeys(self.axes, 1) | {axis: self.longest // 2 + 9}, "rising")
        yield self._probe(dict.fromkeys(self.axes[-2:], 70), "positive", calls=24)
        yield self._probe({}, "positive", calls=64)

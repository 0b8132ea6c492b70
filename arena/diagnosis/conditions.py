"""Faults that need a layout or a size: confirmed by running with it and without it."""

from ..probes import layouts
from ..probes.probe import OUTPUTS
from .arrangement import moved_elements, where_wrong
from .evidence import Diagnosis, Evidence, fails, passes
from .rounding import narrow_precision

_TILES = (2, 4, 8, 16, 32, 64, 128, 256)
_LAYOUT_WORDS = {
    "transposed": "is transposed",
    "column-major": "is column-major",
    "channels-last": "is channels-last",
    "stepped": "has gaps between its elements",
    "pitched": "has padding after each row",
    "sliced": "is a slice of a larger tensor",
    "reversed": "has a negative stride",
    **dict.fromkeys(layouts.REPEATED, "has a stride of 0"),
}


def _layout_condition(evidence: Evidence) -> tuple[str, str, str] | None:
    """A cause, the condition in words, and what it points to."""
    if not evidence.mattered.layouts:
        return None
    name, layout = next(iter(evidence.mattered.layouts.items()))
    operand = "the output" if name == OUTPUTS else name
    if layout == "offset":
        return "alignment", f"{operand} starts at an unaligned address", "assumes alignment"
    if layout == layouts.FAR:
        return "offset overflow", f"offsets into {operand} pass 2^31", "computes offsets in 32 bits"
    words = _LAYOUT_WORDS.get(layout, "is not dense")
    return "layout", f"{operand} {words}", "mishandles its strides"


def layout(evidence: Evidence) -> Diagnosis | None:
    if not (found := _layout_condition(evidence)):
        return None
    cause, condition, meaning = found
    # Misplaced elements err grossly. A small error means another path through the kernel.
    if evidence.fault.kind == "values" and not (evidence.small.is_gross or evidence.roomy.is_gross):
        if narrow := narrow_precision(evidence):
            return Diagnosis(narrow.cause, f"{narrow.sentence} It shows when {condition}.")
        meaning = "takes another path there"
    return Diagnosis(
        cause, f"Wrong when {condition}, right when it is dense: the kernel {meaning}."
    )


def qualify(evidence: Evidence) -> Diagnosis | None:
    """A guard has named the fault already. Add the condition under which it shows."""
    fault, mattered = evidence.fault, evidence.mattered
    seen = fault.message.rstrip(".")
    if found := _layout_condition(evidence):
        return Diagnosis(fault.kind, f"{seen}, when {found[1]}: it {found[2]}.")
    for name, (bad, good) in mattered.sizes.items():
        if name[0] != "*" and (bad == 0 or good >= 4):
            return Diagnosis(fault.kind, f"{seen}, at {name} = {bad} but not at {good}.")
    if fault.kind == "unwritten" and (place := where_wrong(evidence.small.wrong)):
        return Diagnosis(fault.kind, f"{seen}: {place[1]}.")
    if fault.kind == "unwritten" and evidence.space and not mattered.any_values:
        for sign in ("positive", "negative"):
            if passes(evidence.probe(values=dict.fromkeys(evidence.space.patterns, sign))):
                return Diagnosis(fault.kind, f"{seen}, though it does when all inputs are {sign}.")
    return Diagnosis(fault.kind, fault.message)


def broadcast(evidence: Evidence) -> Diagnosis | None:
    if not evidence.mattered.broadcast:
        return None
    name = evidence.mattered.broadcast[0]
    shape = evidence.smallest.trial.tensors[name].shape
    sentence = (
        f"Wrong when {name} is broadcast from shape {shape}, right when it has its full shape."
    )
    return Diagnosis("broadcast", sentence)


def rank(evidence: Evidence) -> Diagnosis | None:
    source = evidence.smallest.trial.source
    tensors = evidence.smallest.trial.tensors
    for name in evidence.space.ranks if evidence.space else ():
        own = source.sizes[name]
        # The same elements at another rank: only axes of length 1 come or go.
        other = own + 1 if own == 0 else own - 1
        if own and source.sizes[f"{name[1:]}[{-own}]"] != 1:
            continue
        result = evidence.probe(sizes={name: other, f"{name[1:]}[{-own - 1}]": 1})
        if result and result.trial.source.sizes[name] == other:
            same = {
                n: tensors[n].reshape(t.shape)
                for n, t in result.trial.tensors.items()
                if t.size == tensors[n].size
            }
            if len(same) == len(tensors) and passes(evidence.with_values(result, same)):
                full = max(t.ndim for t in tensors.values())
                return Diagnosis(
                    "rank",
                    f"Wrong at rank {full}, right for the same elements at rank "
                    f"{full + other - own}: the kernel mishandles this rank.",
                )
    return None


def empty_axis(evidence: Evidence) -> Diagnosis | None:
    for name, (bad, good) in evidence.mattered.sizes.items():
        if bad == 0 and name[0] != "*":
            return Diagnosis("empty", f"Wrong when axis {name} is empty, right at {name} = {good}.")
    return None


def equal_sizes(evidence: Evidence) -> Diagnosis | None:
    sizes = evidence.sizes
    for first, size in sizes.items():
        for second in [name for name in sizes if name > first and sizes[name] == size > 1]:
            results = [
                evidence.probe(sizes={first: size + a, second: size + b})
                for a, b in ((1, 0), (0, 1), (3, 1), (1, 1), (3, 3))
            ]
            if all(map(passes, results[:3])) and all(map(fails, results[3:])):
                moved = moved_elements(evidence)
                how = f" {moved.sentence}" if moved else ""
                return Diagnosis("equal sizes", f"Wrong only when {first} equals {second}.{how}")
    return None


def tail(evidence: Evidence) -> Diagnosis | None:
    found = {
        name: tile
        for name, size in evidence.sizes.items()
        if size and max(evidence.sizes.values()) < 4096 and (tile := _tile(evidence, name, size))
    }
    if not found:
        return None
    conditions = " and ".join(f"{name} is not a multiple of {tile}" for name, tile in found.items())
    example = ", ".join(f"{name} = {evidence.sizes[name]}" for name in found)
    return Diagnosis(
        "tail",
        f"Wrong only when {conditions}, as at {example}: the kernel mishandles the tail, "
        "the last partial tile.",
    )


def _tile(evidence: Evidence, name: str, size: int) -> int | None:
    """The smallest tile whose multiples pass, while sizes with the same remainder fail."""
    if evidence.fails_at(name, size + -size % 128 + 128 * (size % 128 == 0)) is not False:
        return None
    for tile in _TILES:
        whole = size + -size % tile
        if (
            size % tile
            and all(evidence.fails_at(name, whole + k * tile) is False for k in range(3))
            and all(evidence.fails_at(name, size + k * max(tile, 64)) for k in (1, 2))
        ):
            # One remainder in 64 that fails is a tail of 64, although every even size passes.
            return next(
                (t for t in _TILES if t >= tile and evidence.fails_at(name, size + t)), tile
            )
    return None


def padded_block(evidence: Evidence) -> Diagnosis | None:
    """The usual Triton row kernel has one block of `next_power_of_2(n)`, so no fixed tile."""
    if max(evidence.sizes.values(), default=0) >= 1024:
        return None
    for name, size in evidence.sizes.items():
        block = 1 << size.bit_length()
        if (
            size.bit_count() > 1
            and all(evidence.fails_at(name, k * block) is False for k in (1, 2, 4))
            and all(evidence.fails_at(name, k * block) for k in (3, 5))
        ):
            return Diagnosis(
                "tail",
                f"Wrong only when {name} is not a power of two, as at {name} = {size}: the "
                "padding of the block, such as a masked load's `other`, reaches the result.",
            )
    return None


def whole_tiles(evidence: Evidence) -> Diagnosis | None:
    for name, (bad, _) in evidence.mattered.sizes.items():
        tile = min(bad & -bad, 256)
        if tile >= 4 and bad < 4096 and evidence.fails_at(name, bad + 1) is False:
            fails_again = all(evidence.fails_at(name, bad + k * tile) for k in (1, 2))
            if fails_again and evidence.fails_at(name, bad + tile + 1) is False:
                return Diagnosis(
                    "whole tiles",
                    f"Wrong only when {name} is a multiple of {tile}, as at {name} = {bad}: the "
                    "kernel mishandles the case with no partial tile.",
                )
    return None


def gross_threshold(evidence: Evidence) -> Diagnosis | None:
    is_long = any(bad > 4096 for bad, _ in evidence.mattered.sizes.values())
    return threshold(evidence) if evidence.roomy.is_gross or is_long else None


def threshold(evidence: Evidence) -> Diagnosis | None:
    for name, (bad, good) in evidence.mattered.sizes.items():
        is_round = good >= 8 and (good % 8 == 0 or bad % 256 == 0)
        if (
            is_round
            and evidence.fails_at(name, good) is False
            and evidence.fails_at(name, 2 * good)
        ):
            meaning = (
                "a limit of the launch grid or of an index type"
                if good >= 2**15 - 1
                else "look at the path for longer axes, or at the step from one block to the next"
            )
            return Diagnosis(
                "size limit", f"Right up to {name} = {good:,}, wrong beyond: {meaning}."
            )
    return None

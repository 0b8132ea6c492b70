"""One tensor's difference as lines: its counts, its worst elements and a map."""

from collections.abc import Sequence
from math import isfinite, prod

from .difference import Difference, Element, ErrorMap
from .terminal_lines import GUTTER, WIDTH, Line, amount, clip, counted, entry, labelled, percent

_MAP_COLUMNS = 64


def count_of(difference: Difference) -> str:
    size = prod(difference.shape)
    share = f" ({percent(difference.wrong / size)})" if 0 < difference.wrong < size else ""
    return f"{difference.wrong:,} of {counted(size, 'element')}{share}"


def summary(difference: Difference) -> list[Line]:
    name = f"{clip(difference.name, 40)} " if difference.name else ""
    text = f"{count_of(difference)} in {name}{difference.shape}"
    if difference.non_finite:
        text += f"; {difference.non_finite:,} with NaN or infinity"
    lines = entry("Wrong", text)
    if difference.wrong > difference.non_finite:
        sizes = difference.max_abs, difference.max_rel, difference.max_ulp
        text = "{} absolute, {} relative, {} ULP".format(*map(amount, sizes))
        lines += entry("Largest", text)
    return lines


def _number(value: float, digits: int) -> str:
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"


def _digits(element: Element) -> int:
    """Enough digits to tell actual from expected, and one more."""
    if not (isfinite(element.actual) and isfinite(element.expected)):
        return 6
    for digits in range(5, 17):
        if _number(element.actual, digits) != _number(element.expected, digits):
            return digits + 1
    return 6 if element.actual == element.expected else 17


def worst_table(elements: list[Element]) -> list[Line]:
    if not elements:
        return []
    digits = max(map(_digits, elements))
    index = ["index", *(clip(str(list(element.index)), 22) for element in elements)]
    values = [
        ["actual", *(_number(element.actual, digits) for element in elements)],
        ["expected", *(_number(element.expected, digits) for element in elements)],
    ]
    names = dict.fromkeys(name for element in elements for name in element.inputs)
    inputs = [
        [clip(name, 12), *(_cell(element.inputs.get(name), 6) for element in elements)]
        for name in names
    ]
    allowed = [["allowed", *(_cell(element.allowed, 2) for element in elements)]]
    if all(element.allowed is None for element in elements):
        allowed = []

    def width() -> int:
        return sum(max(map(len, column)) + 2 for column in (index, *inputs, *values, *allowed)) - 2

    while width() > WIDTH - GUTTER and (inputs or allowed):
        (inputs if len(inputs) > 2 or not allowed else allowed).pop()
    columns = [index, *inputs, *values, *allowed]
    lines: list[Line] = [[] for _ in index]
    for column in columns:
        most = max(map(len, column))
        style = "red" if column is values[0] else "green" if column is values[1] else ""
        for row, text in enumerate(column):
            padded = text.ljust(most) if column is index else text.rjust(most + 2)
            lines[row].append((padded, style if row else "bold"))
    return labelled("Worst", lines)


def _cell(value: float | None, digits: int) -> str:
    return "-" if value is None else _number(value, digits)


def _marks(counts: list[int], sizes: list[int]) -> Line:
    return [
        (".", "dim") if not count else ("#", "red") if count == size else ("+", "yellow")
        for count, size in zip(counts, sizes, strict=True)
    ]


def _sizes(length: int, step: int) -> list[int]:
    whole, rest = divmod(length, step)
    return [step] * whole + [rest] * (rest > 0)


def _stacked(rows: Sequence[list[int]]) -> list[int]:
    return rows[0] if len(rows) == 1 else list(map(sum, zip(*rows, strict=True)))


def _merged(counts: list[int], group: int) -> list[int]:
    if group == 1:
        return counts
    return [sum(counts[start : start + group]) for start in range(0, len(counts), group)]


def error_map(errors: ErrorMap | None, most_rows: int) -> list[Line]:
    """The last two axes with all slices laid over each other, then the slices in a strip."""
    if errors is None or prod(errors.extent) <= 1:
        return []
    slices, rows, columns = errors.extent
    plane = [_stacked(row) for row in zip(*errors.wrong, strict=True)]
    down, across = -(-len(plane) // most_rows), -(-len(plane[0]) // _MAP_COLUMNS)
    tall, wide = errors.cell[1] * down, errors.cell[2] * across
    scale = f"{min(tall, rows)}x{min(wide, columns)}" if rows > 1 else f"{wide}"
    axes = "last two axes" if rows > 1 else "last axis"
    lines: list[Line] = [[(f"{axes}, {scale} per mark: # all wrong, + some, . none", "dim")]]
    widths = _sizes(columns, wide)
    for row, height in enumerate(_sizes(rows, tall)):
        counts = _stacked(plane[row * down : (row + 1) * down])
        lines.append(_marks(_merged(counts, across), [slices * height * n for n in widths]))
    if slices > 1:
        counts = [sum(map(sum, cells)) for cells in errors.wrong]
        sizes = [depth * rows * columns for depth in _sizes(slices, errors.cell[0])]
        legend = f"  leading axes: {slices:,} slices, {errors.cell[0]:,} per mark"
        lines.append([*_marks(counts, sizes), (legend, "dim")])
    return labelled("Map", lines)

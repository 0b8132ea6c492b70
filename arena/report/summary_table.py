"""The operator by place by dtype table, in 80 columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .cells import Cell, dtype_order, total
from .terminal_lines import WIDTH, Line, clip, counted, escape, place_label

_ROOMY = 40  # up to this many cells, each has a row of its own
_DTYPES_WIDTH = 16
_COUNTS = {
    "passed": "pass",
    "failed": "FAIL",
    "error": "ERROR",
    "skipped": "skip",
    "unsupported": "unsup",
}
_SHORT = {"float": "f", "uint": "u", "int": "i"}


@dataclass(slots=True)
class _Row:
    kernel: str
    dtypes: str
    cell: Cell


def table(cells: Mapping[tuple[str, str, str], Cell]) -> Iterator[list[Line]]:
    """One block of lines for each place."""
    places: dict[str, dict[str, dict[str, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for place, kernel, dtype in sorted(cells, key=lambda key: (*key[:2], dtype_order(key[2]))):
        places[place][kernel][dtype] = cells[place, kernel, dtype]
    for place, kernels in places.items():
        heading = f"On {place_label(place)}" if place else "Without a place"
        yield [[(clip(heading, WIDTH), "bold")], *_lines(_rows(kernels))]


def _rows(kernels: dict[str, dict[str, Cell]]) -> list[_Row]:
    cells = [cell for row in kernels.values() for cell in row.values()]
    whole = total(cells)
    if set(whole.counts) == {"skipped"} and len(kernels) > 1:
        return [_Row(counted(len(kernels), "operator"), "all", whole)]
    rows = []
    for kernel, row in kernels.items():
        # In a long table, the dtypes that gave no trouble share a row.
        calm = [dtype for dtype, cell in row.items() if not cell.is_trouble]
        if len(cells) > _ROOMY and len(calm) > 1:
            rows.append(_Row(kernel, _abbreviated(calm), total(row[dtype] for dtype in calm)))
            row = {dtype: cell for dtype, cell in row.items() if dtype not in calm}
        rows += [_Row(kernel, _abbreviated(dtype.split(", ")), cell) for dtype, cell in row.items()]
    return [*rows, _Row("total", "", whole)] if len(rows) > 2 else rows


def _abbreviated(dtypes: list[str]) -> str:
    if len(dtypes) == 1:
        return clip(dtypes[0], _DTYPES_WIDTH)
    names = [escape(name) for dtype in dtypes for name in dtype.split(", ")]
    for long, short in _SHORT.items():
        names = [name.replace(long, short) for name in names]
    for shown in range(len(names), 0, -1):
        text = " ".join(names[:shown]) + (f" +{len(names) - shown}" if names[shown:] else "")
        if len(text) <= _DTYPES_WIDTH:
            break
    return clip(text, _DTYPES_WIDTH)


def _error(value: float, cell: Cell) -> str:
    if not (value or cell.counts["passed"]):
        return "-"
    return f"{value:.0f}" if 10 <= value < 1e5 else f"{value:.2g}"


def _share(cell: Cell) -> str:
    used = cell.budget_used
    if cell.counts["failed"] and used <= 1:
        return "-"  # the failure is not one of accuracy
    if used >= 1e5:
        return "over"
    if not used:
        return "0%" if cell.counts["passed"] else "-"
    return f"{_error(used, cell)}x" if used >= 2 else "<1%" if used < 0.01 else f"{used:.0%}"


def _lines(rows: list[_Row]) -> list[Line]:
    cells = [row.cell for row in rows]
    columns = {
        title: [f"{cell.counts[status]:,}" if cell.counts[status] else "." for cell in cells]
        for status, title in _COUNTS.items()
        if status in ("passed", "failed", "skipped") or any(cell.counts[status] for cell in cells)
    }
    columns["worst abs"] = [_error(cell.max_abs, cell) for cell in cells]
    columns["ULP"] = [_error(cell.max_ulp, cell) for cell in cells]
    columns["budget"] = [_share(cell) for cell in cells]
    widths = {title: max(map(len, [title, *texts])) + 2 for title, texts in columns.items()}
    dtypes = max(len("dtype"), *(len(row.dtypes) for row in rows))
    names = max(len("operator"), *(len(escape(row.kernel)) for row in rows)) + 2
    for spare, least in (("worst abs", 26), ("ULP", 10)):
        if min(names, least) + dtypes + sum(widths.values()) > WIDTH:
            del widths[spare]
    names = max(min(names, WIDTH - dtypes - sum(widths.values())), len("operator") + 1)
    titles = "".join(title.rjust(width) for title, width in widths.items())
    lines: list[Line] = [[(f"{'operator':{names}}{'dtype':{dtypes}}{titles}", "dim")]]
    for position, row in enumerate(rows):
        name, style = clip(row.kernel, WIDTH), "bold red" if row.cell.is_trouble else ""
        if len(name) >= names:
            if not position or rows[position - 1].kernel != row.kernel:
                lines.append([(name, style)])
            name = ""
        numbers = "".join(columns[title][position].rjust(width) for title, width in widths.items())
        lines.append([(f"{name:{names}}{row.dtypes:{dtypes}}{numbers}", style)])
    return lines

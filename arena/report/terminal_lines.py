"""Lines of styled text, and the wording of numbers. Nothing here interprets what it is given."""

import textwrap

WIDTH = 80
GUTTER = 10

Span = tuple[str, str]  # text, and its rich style
Line = list[Span]


def escape(text: str) -> str:
    """`text` with control and other invisible characters written as in a Python string."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def clip(text: str, width: int) -> str:
    text = escape(text)
    return text if len(text) <= width else text[: width - 3] + "..."


def wrap(text: str, width: int, most: int) -> list[str]:
    """At most `most` lines of escaped text."""
    if len(text) <= width and text.isprintable():  # textwrap would take a third of a report's time
        return [text] if (text := text.rstrip()) else []
    lines = []
    for paragraph in text[: 4 * width * most].split("\n"):
        lines += textwrap.wrap(escape(paragraph), width, break_on_hyphens=False)
    if len(lines) > most:
        last = lines[most - 1]
        if len(last) > width - 4:
            last = last[: width - 4].rsplit(" ", 1)[0]
        lines[most - 1 :] = [last + " ..."]
    return lines


def plain(lines: list[Line]) -> str:
    return "\n".join(["".join([text for text, _ in line]) for line in lines])


def place_label(place: str) -> str:
    return f"{place} (simulated, not a GPU)" if place.startswith("cuda-sim") else place


def paragraph(text: str, style: str = "", most: int = 8) -> list[Line]:
    return [[(line, style)] for line in wrap(text, WIDTH, most)]


def labelled(label: str, lines: list[Line]) -> list[Line]:
    labels = (label.ljust(GUTTER), "dim"), (" " * GUTTER, "dim")
    return [[labels[row > 0], *line] for row, line in enumerate(lines)]


def entry(label: str, text: str, most: int = 3) -> list[Line]:
    """`text` wrapped beside its label; nothing if it is empty."""
    if not text:
        return []
    return labelled(label, [[(line, "")] for line in wrap(text, WIDTH - GUTTER, most)])


def listing(label: str, items: list[str], most: int = 2) -> list[Line]:
    """As many of `items` as fit, and the number of the others."""
    for shown in range(min(len(items), 40), 0, -1):
        rest = f" and {len(items) - shown:,} more" if shown < len(items) else ""
        text = ", ".join(clip(item, 50) for item in items[:shown]) + rest
        if len(lines := entry(label, text, most + 1)) <= most:
            return lines
    return []


def command(label: str, text: str) -> list[Line]:
    """One line however long, so that it can be copied."""
    return labelled(label, [[(escape(text), "cyan")]])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is."""
    if 0 < share < 1e-4:
        return "under 0.01%"
    if share != 1 and abs(share - 1) < 5e-3:
        return "just under 100%" if share < 1 else "just over 100%"
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{100 * share:.2g}%"

"""Lines as something that rich can print."""

from collections.abc import Iterator

from rich.console import Console, ConsoleOptions
from rich.segment import Segment

from .terminal_lines import Line


class _Uncropped(Segment):
    # A console cuts lines at its width, which would spoil a command. The terminal folds them.
    @property
    def cell_length(self) -> int:
        return 0


class Lines:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for line in self.lines:
            for text, style in line:
                yield _Uncropped(text, console.get_style(style) if style else None)
            yield Segment.line()

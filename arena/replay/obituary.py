"""From the breadcrumb of a dead process to a replay file and a report."""

# The witness imports this module, so it needs the standard library only.
import marshal
import os
import re
import shlex
import signal
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

from ..report.model import Failure, Operand, Report
from ..report.terminal import render_text
from . import breadcrumb, container


def hang_message(timeout: float) -> str:
    return f"The kernel hangs: one call ran past the timeout of {timeout:g} s."


def _signal_name(number: int) -> str:
    name = next((known.name for known in signal.Signals if known == number), f"signal {number}")
    return f"{name}, {signal.strsignal(number)}"


def _kernel_frames(stack: str) -> str | None:
    """The latest call comes first there, and the kernel's frames end where Arena's begin."""
    from ..engine.findings import is_own_frame

    frames = re.finditer(r'^  File "(.*)", line \d+ in .*$', stack, re.MULTILINE)
    lines = [frame[0] for frame in takewhile(lambda frame: not is_own_frame(frame[1]), frames)]
    return "\n".join(reversed(lines)) or None


@dataclass
class Death:
    header: dict[str, Any]
    blobs: list[bytes]
    folder: str  # where the process would have saved a failure
    stack: str = ""  # as faulthandler prints it

    @classmethod
    def of_memory(cls, memory: Any, exit_code: int | None = None) -> Self | None:
        """None if no trial was running."""
        if not (text := breadcrumb.text_of(memory)):
            return None
        cells, how = breadcrumb.cells_of(memory), ""
        if exit_code is not None:
            how = f" ({_signal_name(-exit_code)})" if exit_code < 0 else f" (exit code {exit_code})"
        message = f"The kernel crashed the process{how}."
        if not cells[breadcrumb.CALLS] & 1:
            message = (
                f"The process crashed{how} in this trial, outside the kernel's call: the kernel "
                "may have corrupted memory, or the baseline crashed."
            )
        death = cls._of(text, message, has_hung=lambda timeout: bool(cells[breadcrumb.HUNG]))
        death.stack = breadcrumb.stack_of(memory)
        return death

    @classmethod
    def of_message(cls, text: bytes, silence: float) -> Self:
        """Of a process on another machine, which sent `text` so many seconds before it died."""
        message = "The kernel crashed the process."
        return cls._of(text, message, has_hung=lambda timeout: 0 < timeout <= silence)

    @classmethod
    def _of(cls, text: bytes, message: str, has_hung: Callable[[float], bool]) -> Self:
        header, blobs = marshal.loads(text)
        header |= {"kind": "crash", "message": message}
        if has_hung(header["timeout"]):
            header |= {"kind": "hang", "message": hang_message(header["timeout"])}
        return cls(header, blobs, header.pop("folder"))

    def report(self, folder: str | None = None) -> Report:
        """With a folder, the trial is saved there."""
        header, trial = self.header, self.header["trial"]
        tensors, values = trial["tensors"] or {}, trial["probe"]["values"]
        operands = [
            Operand(
                name,
                tuple(shape),
                tensors[name]["array"][1] if tensors else trial["dtype"],
                trial["layouts"].get(name, "dense"),
                values.get(name, ""),
            )
            for name, shape in trial["inputs"]
        ]
        sizes = {name: size for name, size in trial["sizes"].items() if name.isidentifier()}
        failure = Failure(header["kind"], header["message"], operands=operands, sizes=sizes)
        failure.traceback = _kernel_frames(self.stack) if self.stack else None
        report = Report(**header["report"], status="failed", failure=failure)
        if folder:
            try:
                data = container.pack(header, self.blobs)
                failure.replay = container.save(folder, header["name"], data)
            except OSError as error:
                report.notes.append(f"The failure could not be saved: {error.strerror or error}.")
        return report

    def rerun(self, root: str, start: str) -> str | None:
        """The command, for a project at `root` and a shell in `start`. Its workers survive."""
        if not (words := self.header["entry"].get("pytest")):
            return None
        first, *rest = words
        if not first.startswith("--"):
            path, _, names = first.partition("::")
            first = f"{os.path.relpath(os.path.join(root, path), start)}::{names}"
        return shlex.join(["arena", "run", first, *rest])

    def notice(self) -> str:
        report = self.report(self.folder)
        report.rerun = self.rerun(self.header["root"], os.getcwd())
        advice = "Under `arena run` or `pytest -n 1`, the other tests would have gone on."
        return f"\n{render_text(report)}\n{advice}\n"

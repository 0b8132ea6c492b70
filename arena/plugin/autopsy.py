"""What a dead worker left behind: its last trial, its exit code and its Python stack."""

from __future__ import annotations

import subprocess
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..replay import breadcrumb
from ..replay.obituary import Death

if TYPE_CHECKING:
    from .crashes import Trail
    from .recorder import Recorder


def examine(recorder: Recorder, trail: Trail, result: Any) -> bool:
    """Make xdist's report of a crash Arena's, if the worker died in a trial."""
    death, dump = None, ""
    if trail.path:
        memory = breadcrumb.read(trail.path)
        trail.remove()
        dump = breadcrumb.stack_of(memory)
        death = Death.of_memory(memory, _exit_code(result.node))
    elif trail.text:
        death = Death.of_message(trail.text, silence=time.monotonic() - trail.heard)
    if death is None:
        result.longrepr = f"{result.longrepr}\n{dump}".rstrip()
        return False
    is_elsewhere = result.node.workerinput["arena_is_elsewhere"]
    report = death.report(recorder.folder() if is_elsewhere else death.folder)
    report.rerun = death.rerun(recorder.root(), str(recorder.config.invocation_params.dir))
    recorder.results.waiting.append(report)
    result.when, result.arena = "call", {"frames": ""}
    result.location = (*result.location[:2], result.nodeid.partition("::")[2].replace("::", "."))
    return True


def _exit_code(node: Any) -> int | None:
    with suppress(AttributeError, subprocess.TimeoutExpired):
        return node.gateway._io.popen.wait(1)
    return None

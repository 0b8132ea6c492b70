"""On xdist's controller: turns a dead worker into the report of the trial that killed it."""

from __future__ import annotations

import os
import signal
import tempfile
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .recorder import Recorder

_PATIENCE = 1.0  # with a worker, after each of the two signals that ask it to stop


class Trail:
    """The breadcrumbs of one worker: in a file if it is local, or else sent over the wire."""

    def __init__(self, node: Any) -> None:
        self.path: str | None = None
        self.text, self.heard = b"", 0.0
        self.is_retiring = False
        spec = node.gateway.spec
        if spec.popen and not spec.via:
            name = f"arena-{node.workerinput['testrunuid']}-{node.gateway.id}"
            node.workerinput["arena_breadcrumb"] = self.path = os.path.join(
                tempfile.gettempdir(), name
            )
        else:
            node.workerinput["arena_mirror"] = self._channel = node.gateway.newchannel()
            self._channel.setcallback(self._hear)
        node.workerinput["arena_is_elsewhere"] = bool(self.path is None or spec.chdir)

    def _hear(self, text: bytes) -> None:
        self.text, self.heard = text, time.monotonic()

    def remove(self) -> None:
        with suppress(OSError):
            os.unlink(self.path or "")


class Crashes:
    def __init__(self, config: pytest.Config, recorder: Recorder) -> None:
        self.config, self.recorder = config, recorder
        self.trails: dict[Any, Trail] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self.trails[node] = Trail(node)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.__dict__.pop("arena_retires", False):
            self.trails[report.node].is_retiring = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: Any) -> None:
        from .autopsy import examine

        trail, session = self.trails[report.node], self._session
        if trail.is_retiring:
            # Its verdict came already. This stands for the teardown that it could not report.
            report.when, report.outcome, report.longrepr = "teardown", "passed", None
        elif examine(self.recorder, trail, report):
            session._handlefailures(report)  # xdist leaves crashes out of -x
        else:
            return
        # Its limit is against workers that cannot start; any number of kernels may crash.
        if self.config.option.maxworkerrestart is None:
            session._failed_nodes_count -= 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        session = self._session
        replace_worker = session._clone_node

        def replace_if_possible(node: Any) -> Any:
            # A socket server dies with its worker. The others take over its items.
            try:
                return replace_worker(node)
            except Exception as error:
                if len(session._active_nodes) < 2:
                    raise pytest.UsageError(f"no worker is left: {error!r}") from error
                session.report_line(f"worker {node.gateway.id} cannot be replaced: {error!r}")

        session._clone_node = replace_if_possible

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Stop the workers, even one that is deaf to Ctrl-C inside a kernel."""
        if excinfo.type is not KeyboardInterrupt:
            return
        from ..replay import breadcrumb

        def running() -> list[Any]:
            deadline = time.monotonic() + _PATIENCE
            while nodes := [n for n, trail in self.trails.items() if trail.path and not n._down]:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.02)
            return nodes

        # A terminal's Ctrl-C reaches them too, and a second one would cut their teardown short.
        for node in running():
            node.gateway._io.popen.send_signal(signal.SIGINT)
        for node in running():
            memory = breadcrumb.read(self.trails[node].path or "")
            if breadcrumb.cells_of(memory)[breadcrumb.CALLS] & 1:
                node.gateway._io.popen.kill()

    def pytest_unconfigure(self) -> None:
        for trail in self.trails.values():
            trail.remove()

    @property
    def _session(self) -> Any:
        return self.config.pluginmanager.getplugin("dsession")

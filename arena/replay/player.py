"""A replay from the inside: reach the check again, and give it the saved trial."""

import io
import os
import runpy
import sys
import tempfile
import traceback
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import surroundings
from ..errors import UsageError
from . import container
from .breadcrumb import Breadcrumb
from .calls import Call
from .processes import IMPOSSIBLE, PASSED, REPRODUCED
from .record import Record
from .stages import Stages
from .trials import probe_of
from .values import decode


class Finished(BaseException):
    """Leaves the test or the script, once its check has been replayed."""


class Player(surroundings.Surroundings):
    is_supervised = True

    def __init__(self, path: str, stage: str, crumb: Breadcrumb) -> None:
        super().__init__()
        self.path, self.stage, self.breadcrumb, self.replay = path, stage, crumb, self
        self.header, self.blobs = container.read(path)
        probe_of(self.header["trial"], self.blobs)  # a damaged file shows before any code runs
        self.code: int | None = None
        self._wanted: tuple[str, int] | None = self.header["key"], self.header["nth"]
        self._terminal = sys.stdout
        self._root = self._find_root()

    def root(self) -> str:
        return self._root

    def entry(self) -> dict[str, Any]:
        return self.header["entry"]

    def offer(self, record: Record) -> None:
        """Take over if this is the saved check. Any other one runs as it did the first time."""
        if self._wanted not in (None, (record.key, record.nth)):
            return
        assert self.breadcrumb
        self.breadcrumb.catch_stack()
        with redirect_stdout(self._terminal):
            try:
                report = Stages(record, self.header, self.blobs).run(self.stage)
            except UsageError as error:
                print(f"arena: {error}", file=sys.stderr)
                self.code = IMPOSSIBLE
            else:
                self.code = REPRODUCED if report else PASSED
                if report:
                    from rich.console import Console

                    from ..report.terminal import render

                    Console().print(render(report))
        raise Finished

    def play(self) -> int:
        cwd = os.path.join(self._root, os.path.relpath(self.header["cwd"], self.header["root"]))
        entry, output = self.header["entry"], io.StringIO()
        call = self._imported_call()
        with suppress(OSError):
            # A test that moved to another folder will do so again.
            start = os.path.join(self._root, entry.get("start", ""))
            os.chdir(start if "pytest" in entry and not call else cwd)
        try:
            with surroundings.inside(self), redirect_stdout(output):
                if call:
                    self._wanted = None  # it makes no other check
                    call.make()
                else:
                    self._enter(entry)
        except (Finished, SystemExit):
            pass
        except Exception:
            traceback.print_exc(file=output)
        if self.code is None:
            raise UsageError(
                f"{output.getvalue()[-3000:]}\nthe saved check of {self.header['report']['case']} "
                "was not reached; it has been renamed or removed, or something before it failed"
            )
        return self.code

    def _find_root(self) -> str:
        """The project may have moved, or the file may come from another checkout or machine."""
        entry, folder = self.header["entry"], Path(self.path).parent
        marker = entry.get("script") or entry.get("pytest", [""])[0].partition("::")[0]
        first = [folder.parent] if folder.name == ".arena" else []
        marker = "" if marker.startswith("--") else marker
        if marker and not marker.startswith(os.pardir):
            first += [folder, *folder.parents, Path.cwd()]  # wherever the test or the script is
        roots = [*first, Path(self.header["root"]), Path.cwd()]
        return str(next((root for root in roots if (root / marker).exists()), roots[0]))

    def _imported_call(self) -> Call | None:
        if not (saved := self.header["call"]):
            return None
        sys.path[:0] = [os.path.join(self._root, folder) for folder in saved["path"]]
        try:
            call = Call(*decode(saved["data"], self.blobs))
            if call.kernel_module:
                import_module(call.kernel_module)
        except (ImportError, AttributeError) as error:
            if self.header["entry"]:
                return None
            raise UsageError(f"the saved check cannot be imported: {error}") from None
        return call

    def _enter(self, entry: dict[str, Any]) -> None:
        if "pytest" in entry:
            import pytest

            with tempfile.TemporaryDirectory() as cache:
                # Whatever the project's configuration says: in this process, and writing nothing.
                quiet = ["-n0", "-s", "-x", "-o", f"cache_dir={cache}"]
                quiet += ["--arena-json=", "--arena-html=", "--arena-items=point"]
                sys.path.append(os.getcwd())  # as `python -m pytest` has it
                first, *rest = entry["pytest"]
                first = first if first.startswith("--") else os.path.join(self._root, first)
                pytest.main(["--arena-command", first, *rest, f"--rootdir={self._root}", *quiet])
        elif "script" in entry:
            script = os.path.join(self._root, entry["script"])
            sys.argv = [script, *entry["arguments"]]
            sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
            runpy.run_path(script, run_name="__main__")
        elif "module" in entry:
            sys.argv = [entry["module"], *entry["arguments"]]
            sys.path.insert(0, os.getcwd())
            runpy.run_module(entry["module"], run_name="__main__", alter_sys=True)
        else:
            raise UsageError(
                "this failure comes from an interactive session, with functions that no other "
                "process can import; running the check there again tries it first"
            )


def main() -> None:
    path, stage, crumb_path, timeout = sys.argv[1:]
    crumb = Breadcrumb(float(timeout), path=crumb_path)
    try:
        code = Player(path, stage, crumb).play()
    except UsageError as error:
        print(f"arena: {error}", file=sys.stderr)
        code = IMPOSSIBLE
    except (LookupError, TypeError, ValueError) as error:
        print(f"arena: {container.damaged(path, error)}", file=sys.stderr)
        code = IMPOSSIBLE
    finally:
        crumb.close()
    sys.exit(code)

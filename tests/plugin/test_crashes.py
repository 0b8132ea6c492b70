import os
import re
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from contextlib import ExitStack
from pathlib import Path

import pytest
from projects import labelled, twice

from arena.report.serial import to_data


def test_each_crash_or_hang_fails_one_item_and_the_rest_run(project):
    modes = ["segv", "fine", "abort", "gil", "sleep", "segv2", "segv3", "last"]
    project.write("test_a.py", twice(*modes))
    output = project.run(
        "arena run test_a.py --arena-timeout 0.5 --arena-json report.json --junitxml=junit.xml", 1
    )
    assert "6 failed, 2 passed" in output
    failures = {report.params["mode"].strip("'"): report.failure for report in project.reports()}
    kinds = [failures[mode] and failures[mode].kind for mode in modes]
    assert kinds == ["crash", None, "crash", "hang", "hang", "crash", "crash", None]
    assert all(failure.sizes == {"n": 17} for failure in failures.values() if failure)
    assert "SIGABRT" in failures["abort"].message
    assert "in twice" in failures["segv"].traceback
    assert "time.sleep" in failures["sleep"].traceback
    assert len(list(ET.parse(project.path / "junit.xml").iter("failure"))) == 6
    assert "hangs" in project.run(f"arena replay {failures['gil'].replay}", 1)


def test_the_timeout_is_for_one_call_of_the_kernel(project):
    project.write(
        "test_a.py",
        """
        def test_slow_in_all():
            def baseline(x):
                time.sleep(1.3)
                return x

            def kernel(x):
                time.sleep(0.15)
                return x.copy()

            arena.check(kernel, baseline, inputs={"x": np.ones(3, "float32")})
        """,
    )
    project.run("pytest --arena-timeout 1")


def test_plain_pytest_names_the_trial_that_killed_it(project):
    project.write("test_a.py", twice("fine", "segv"))
    output = project.run("pytest", -signal.SIGSEGV)
    assert "Twice(mode='segv') on cpu, float32" in output
    assert "n=17" in output
    [command] = labelled("Replay", output)
    assert "SIGSEGV" in project.run(command, 1, cwd="/")
    project.write("test_a.py", twice("fine", "segv").replace("ctypes.string_at(0)", "pass"))
    project.run(command, 0, cwd="/")


EXITING = """
from os import _exit

def kernel(x):
    {}
    return x.copy()

def test_it():
    arena.check(kernel, lambda x: x, inputs={{"x": np.ones(3, "float32")}})

if __name__ == "__main__":
    test_it()
"""
FROM_A_THREAD_WITHOUT_THE_GIL = (
    "c, thread = ctypes.PyDLL(None), ctypes.c_ulong(); "
    "c.pthread_create(ctypes.byref(thread), None, c.exit, None); c.pthread_join(thread, None)"
)


@pytest.mark.parametrize(
    ("command", "statement", "message"),
    [
        ("pytest", "os._exit(0)", "The kernel crashed the process"),
        ("pytest", "ctypes.CDLL(None).exit(0)", "The kernel crashed the process"),
        ("pytest", FROM_A_THREAD_WITHOUT_THE_GIL, "The kernel crashed the process"),
        ("pytest", "pytest.exit('done', 0)", "The kernel raised Exit"),
        ("arena run test_a.py", "ctypes.CDLL(None)._exit(0)", "(exit code 0)"),
        ("python test_a.py", "_exit(256)", ""),
        ("python test_a.py", "c = ctypes.CDLL(None); c.printf(b'no room'); c.exit(0)", "no room"),
    ],
)
def test_a_kernel_that_exits_with_0_fails_the_run(project, command, statement, message):
    project.write("test_a.py", EXITING.format(statement))
    assert message in project.run(command, 1)


@pytest.mark.parametrize("end", ["os._exit(0)", "ctypes.CDLL(None).exit(0)"])
def test_an_exit_after_a_check_or_in_a_kernels_child_keeps_its_code(project, end):
    in_a_child = f"assert os.waitpid(os.fork() or {end}, 0)[1] == 0"
    project.write("test_a.py", EXITING.format(in_a_child), end)
    project.run("python test_a.py")


def test_a_crash_outside_any_trial_is_not_blamed_on_one(project):
    project.write("test_a.py", twice("fine"), "def test_other():\n    os.abort()")
    output = project.run("arena run test_a.py", 1)
    assert "crashed while running 'test_a.py::test_other'" in output
    assert not project.saved()


STICKY = """
from arena import places

broken = []
places.find("cpu").is_broken = lambda: bool(broken)

@arena.kernel("copy")
def copy(x, *, k):
    if k == 1 or broken:
        broken.append(True)
        raise RuntimeError("an illegal memory access was encountered")
    return x.copy()

class Copy(arena.OpCase):
    k: int = arena.sweep(0, 1, 2, 3)
    inputs = {"X": np.ones(3, "float32")}

    def baseline(self, x):
        return x
"""


def test_a_sticky_error_fails_one_item(project):
    project.write("test_a.py", STICKY)
    assert "1 failed, 3 passed" in project.run("arena run test_a.py --junitxml=junit.xml", 1)
    assert len(list(ET.parse(project.path / "junit.xml").iter("testcase"))) == 4
    project.run("pytest --arena-json report.json", 1)
    assert [report.status for report in project.reports()] == ["passed", "failed", "error", "error"]


def test_a_debugger_and_printing_keep_the_run_in_one_process(project):
    project.write("test_a.py", twice("wrong"), "def test_prints():\n    print('from the test')")
    assert "from the test" in project.run("arena run test_a.py -s -k prints")
    with project.start("arena run test_a.py --pdb", stdin=subprocess.PIPE) as process:
        assert "(Pdb)" in process.communicate("continue\n")[0]
    assert process.returncode == 1


def _processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if Path(os.readlink(process / "cwd")) == folder:
                found.append(process.name)
        except OSError:
            continue
    return found


def _wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_ctrl_c_leaves_a_summary_and_no_process(project):
    project.write("test_a.py", twice("fine", "gil"))
    project.write(
        "conftest.py",
        """
        def pytest_runtest_logfinish():
            if "PYTEST_XDIST_WORKER" not in os.environ:
                open("heard", "w").close()
        """,
    )
    with project.start(
        "arena run test_a.py --arena-json report.json",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        _wait_until((project.path / "hanging").exists)
        _wait_until((project.path / "heard").exists)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 2
    assert re.search(r"twice +float32 +1 ", output)
    assert [report.status for report in project.reports()] == ["passed"]
    _wait_until(lambda: not _processes_in(project.path))
    assert not project.saved()


def test_socket_workers_give_the_results_of_a_local_run_though_one_dies(project, tmp_path):
    source = twice("wrong", "fine", "segv", *"abcdefgh")
    project.write("test_a.py", source)
    project.run("pytest -n1 --arena-json local.json", 1)
    names = [path.name for path in project.saved()]
    for path in project.saved():
        path.unlink()
    workers = []
    with ExitStack() as stack:
        for name in ("one", "two"):
            machine = type(project)(tmp_path / name)
            machine.write("test_a.py", source)
            command = "python -u -m execnet.script.socketserver 127.0.0.1:0"
            server = stack.enter_context(machine.start(command))
            stack.callback(server.kill)
            port = re.search(r"(\d+)\)", server.stdout.readline())[1]
            workers.append(f"--tx socket=127.0.0.1:{port}//chdir={machine.path}")
        output = project.run(f"pytest --dist load {' '.join(workers)} --arena-json remote.json", 1)
    assert "cannot be replaced" in output

    def results(name):
        reports = project.reports(name)
        for report in reports:
            if report.failure and report.failure.kind == "crash":
                report.failure.message = report.failure.traceback = ""  # these stay behind
        return [to_data(report) for report in reports]

    assert results("remote.json") == results("local.json")
    assert [path.name for path in project.saved()] == names
    for name in ("one", "two"):
        (tmp_path / name / "test_a.py").unlink()
    for path in project.saved():
        project.run(f"arena replay {path}", 1)

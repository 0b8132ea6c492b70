import json
import shutil
import zipfile
from pathlib import Path

import pytest
from projects import labelled, twice

from arena.cli import main

VERSION_1 = Path(__file__).with_name("version-1.replay")
KERNEL = """
def kernel(x):
    return np.where(np.arange(x.size) < {}, x, 0)

def baseline(x):
    return x
"""


def test_a_case_replays_from_any_folder_and_after_a_move(project, tmp_path):
    project.write("test_a.py", twice("fine", "wrong"))
    project.run("pytest --arena-items case", 1)
    moved = type(project)(Path(shutil.move(project.path, tmp_path / "moved")))
    [path] = moved.saved()
    assert "float32[17]" in moved.run(f"arena replay {path}", 1, cwd="/")
    moved.write("test_a.py", twice("fine"))
    assert "was not reached" in moved.run(f"arena replay {path}", 2)


def test_functions_of_a_module_are_imported_without_running_the_script(project):
    project.write("mine.py", KERNEL.format(8))
    project.write(
        "train.py",
        """
        from mine import baseline, kernel

        open("log", "a").write("ran")
        arena.check(kernel, baseline, inputs={"x": "n"}, dtypes=["float16"], effort="quick")
        """,
    )
    [command] = labelled("Replay", project.run("python train.py", 1))
    assert "float16[9]" in project.run(command, 1, cwd="/")
    project.write("mine.py", KERNEL.format("np.inf"))
    assert "passes now" in project.run(command, 0, cwd="/")
    assert (project.path / "log").read_text() == "ran"


def test_a_script_is_entered_again_for_its_own_functions(project):
    project.write(
        "script.py",
        """
        for limit in (np.inf, int(sys.argv[1])):
            def kernel(x):
                return np.where(np.arange(x.size) < limit, x, 0)

            arena.check(kernel, lambda x: x, inputs={"x": "n"}, effort="quick")
        """,
    )
    [command] = labelled("Replay", project.run("python script.py 11", 1))
    assert "float32[12]" in project.run(command, 1, cwd="/")


def test_a_closure_in_a_test_replays_and_gives_a_regression_test(project):
    project.write(
        "test_a.py",
        """
        @pytest.mark.parametrize("limit", [4])
        def test_it(limit, tmp_path):
            kernel = lambda x: np.where(np.arange(x.size) < limit, x, 0)
            arena.check(kernel, lambda x: x, inputs={"x": "n"}, abs_error=1e9, effort="quick")
            arena.check(kernel, lambda x: x, inputs={"x": "n"}, effort="quick")
        """,
    )
    project.run("pytest --arena-json report.json", 1)
    [failure] = [report.failure for report in project.reports() if report.failure]
    project.write("test_pasted.py", failure.regression_test)
    assert "float32[5]" in project.run("pytest test_pasted.py", 1)


def test_earlier_calls_are_made_again_where_the_trial_passes_alone(project):
    project.write(
        "test_a.py",
        """
        first = []

        @arena.kernel("times")
        def times(x, *, k):
            first.append(k)
            return x * first[0]

        class Times(arena.OpCase):
            k: int = arena.sweep(2, 3)
            inputs = {"X": np.ones(3, "float32")}

            def baseline(self, x):
                return x * self.k
        """,
    )
    [command] = labelled("Replay", project.run("pytest", 1))
    assert "The trial passes alone" in project.run(command, 1)


def test_a_rare_fault_is_given_many_calls(project):
    project.write(
        "script.py",
        """
        import itertools

        calls = itertools.count(1 if os.path.exists(".arena") else 295)
        kernel = lambda x: x + (next(calls) % 300 == 0)
        arena.check(kernel, lambda x: x, inputs={"x": np.ones(3, "float32")})
        """,
    )
    [command] = labelled("Replay", project.run("python script.py", 1))
    assert "between calls" in project.run(command, 1)


def test_a_file_of_version_1_still_replays(project):
    assert "float32[1]" in project.run(f"arena replay {VERSION_1}", 1)


def _changed(path, change):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | change) if "json" in name else data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot read"),
        (lambda path: path.write_text("some text"), "not a replay file"),
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:-30]), "damaged"),
        (lambda path: _changed(path, {"version": 2}), "upgrade"),
        (lambda path: _changed(path, {"trial": {}}), "damaged"),
    ],
)
def test_a_bad_file_is_no_verdict(make, message, tmp_path, capfd):
    make(tmp_path / "a.replay")
    assert main(["replay", str(tmp_path / "a.replay")]) == 2
    assert message in capfd.readouterr().err

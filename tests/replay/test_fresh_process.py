import shutil
from pathlib import Path

from projects import labelled, twice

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


def test_a_file_kept_with_the_tests_replays_that_checkout(project, tmp_path):
    project.write("test_a.py", twice("wrong"))
    project.run("pytest", 1)
    fixed = type(project)(tmp_path / "fixed")
    fixed.write("test_a.py", twice("wrong").replace("x.size > 16", "False"))
    (fixed.path / "kept").mkdir()
    path = shutil.copy(project.saved()[0], fixed.path / "kept")
    assert "passes now" in fixed.run(f"arena replay {path}", cwd="/")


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


def test_a_gradient_failure_replays(project):
    backward = "def backward(x, upstream):\n    return upstream * np.cos(x) * (x.size < {})"
    project.write("mine.py", backward.format(8))
    call = 'arena.check_grad(backward, np.sin, inputs={"x": "n"}, effort="quick")'
    project.write("train.py", "from mine import backward", call)
    [command] = labelled("Replay", project.run("python train.py", 1))
    assert "float32[8]" in project.run(command, 1, cwd="/")
    project.write("mine.py", backward.format("np.inf"))
    assert "passes now" in project.run(command, 0, cwd="/")

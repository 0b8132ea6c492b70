import xml.etree.ElementTree as ET

import pytest
from projects import TWICE, labelled, twice

MANY = """
@arena.kernel("plus")
def plus(x, *, k):
    return x + np.float32(k) + (k % 2)

class Plus(arena.TestCase):
    k: int = arena.sweep(*range(120))
    abs_error = 1e-4

    def prepare_data(self, scope):
        scope["x"] = self.uniform(5)

    def prepare_op_desc(self):
        return arena.OpDesc(type="plus", inputs={"X": "x"}, outputs={"Y": "y"}, attrs={"k": self.k})

    def run_baseline(self, scope):
        scope["y"] = scope["x"] + self.k
"""


@pytest.mark.parametrize(
    ("option", "code", "message"),
    [
        ("--arena-place gpu", 4, "unknown place 'gpu'"),
        ("--arena-dtype flot16", 4, "did you mean 'float16'"),
        ("--arena-effort quik", 4, "did you mean 'quick'"),
        ("--arena-shard 3/2", 4, "I from 1 to N"),
        ("--arena-timeout nan", 4, "number of seconds"),
        ("--arena-alias deff", 2, "did you mean 'def'"),
        ("--arena-op twise", 2, "did you mean 'twice'"),
        ("--arena-dtype float16", 5, "no kernel was run with --arena-dtype=float16"),
    ],
)
def test_an_option_that_leaves_nothing_to_run_does_not_pass(project, option, code, message):
    case = 'class Twice(_Twice):\n    mode: str = ""\n    dtypes = ["float32"]'
    project.write("test_a.py", TWICE, case, "def test_unrelated():\n    assert twice")
    assert message in project.run(f"pytest {option}", code)


def test_a_failure_reads_well_and_its_command_reruns_it(project):
    project.write("it's here/test_a.py", twice("fine", "wrong"))
    output = project.run("pytest --arena-seed 7 --color=yes --junitxml=junit.xml", 1)
    assert "\x1b[1;31mFAILED" in output
    assert "arena/engine" not in output
    [failure] = ET.parse(project.path / "junit.xml").iter("failure")
    assert "x1B" not in failure.text
    assert "PrecisionError" in failure.get("message")
    [command] = labelled("Rerun", failure.text)
    again = project.run(command, 1)
    assert "\x1b" not in again
    assert "1 failed in" in again
    assert "seed 7" in again


def test_the_command_for_a_case_of_the_catalogue_reruns_it(project):
    project.write("conftest.py", 'arena.kernel("abs", alias="mine")(np.negative)')
    output = project.run("arena run --arena-op abs --arena-alias mine -x", 1)
    again = project.run(labelled("Rerun", output)[0] + " -n0", 1)
    assert "FAILED arena/cases/abs.py::Abs::precision[cpu-float32-mine]" in again
    assert "1 failed" in again
    assert "alias mine" in project.run(labelled("Replay", again)[0], 1, cwd="/")


def test_failures_with_one_cause_print_once(project):
    project.write("test_a.py", MANY)
    output = project.run("pytest --junitxml=junit.xml", 1)
    assert "60 failed, 60 passed" in output
    assert len(output.splitlines()) < 100
    assert len(list(ET.parse(project.path / "junit.xml").iter("failure"))) == 60


def test_an_item_per_case_still_reports_every_point(project):
    project.write("test_a.py", MANY)
    output = project.run("pytest --arena-items case --arena-json report.json --junitxml=j.xml", 1)
    assert "1 failed" in output
    failed = [report for report in project.reports() if not report.passed]
    assert sorted(int(report.params["k"]) for report in failed) == list(range(1, 120, 2))
    assert "Plus(k=119)" in (project.path / "j.xml").read_text()
    assert "1 failed in" in project.run(failed[7].rerun, 1)


def test_shards_split_the_items(project):
    project.write("test_a.py", MANY)
    shards = [project.ids(f"--arena-shard {index}/2") for index in (1, 2)]
    assert sorted(shards[0] + shards[1]) == sorted(
        f"Plus::precision[k:{k}-cpu-float32]" for k in range(120)
    )
    assert min(map(len, shards)) > 40


@pytest.mark.parametrize("program", ["pytest", "arena run ."])
def test_an_empty_shard_passes_unless_all_are_empty(project, program):
    project.write("test_a.py", twice("right"))
    outputs = [project.run(f"{program} --arena-shard {index}/2") for index in (1, 2)]
    assert sum("another shard" in output for output in outputs) == 1
    project.run(f"{program} --arena-shard 1/2 -k nothing_of_that_name", 5)


def test_checks_in_ordinary_tests_get_the_options_and_reach_the_files(project):
    project.write(
        "test_a.py",
        """
        def test_right():
            assert arena.check(np.abs, np.abs, inputs={"x": "n"}).coverage.trials < 40
            arena.check(np.sign, np.sign, inputs={"x": "n"}, seed=0)

        def test_caught():
            with pytest.raises(arena.PrecisionError):
                arena.check(np.floor, np.abs, inputs={"x": "n"})

        def test_wrong():
            arena.check(np.ceil, np.abs, inputs={"x": "n"})
        """,
    )
    options = "--arena-seed 5 --arena-effort quick --arena-json report.json --arena-html=~/r.html"
    project.environment["HOME"] = str(project.path / "a")
    output = project.run(f"pytest -n1 {options}", 1)
    assert "arena.check(np.ceil" in output
    assert {report.op: (report.status, report.seed) for report in project.reports()} == {
        "absolute": ("passed", 5),
        "sign": ("passed", 0),
        "ceil": ("failed", 5),
    }
    assert "ceil" in (project.path / "a/r.html").read_text()


def test_a_folder_that_cannot_be_written_loses_no_verdict(project):
    project.write("test_a.py", twice("fine", "wrong"))
    (project.path / ".arena").write_text("a file is in the way")
    output = project.run("pytest --arena-json=/dev/full", 1)
    assert "1 failed, 1 passed" in output
    assert "The failure could not be saved" in output
    assert "could not write /dev/full: No space left" in output
    project.run("pytest -k fine --arena-json=/dev/full", 3)


def test_an_unrelated_run_loads_and_prints_nothing(project):
    (project.path / "test_a.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert not {'numpy', 'rich', 'pydantic'} & set(sys.modules)\n"
    )
    assert len(project.run("pytest -q").splitlines()) == 2
    assert not (project.path / ".arena").exists()

from projects import twice

SCALE = """
class _Base(arena.OpCase):
    op = "times"
    inputs = {"X": "4"}

    def baseline(self, x):
        return x * 3

@arena.kernel("times", dtypes=["float32", "float16"])
def times(x, **attrs):
    return x * x.dtype.type(3)
"""


def test_an_item_for_each_point_dtype_alias_and_gradient(project):
    project.write(
        "test_a.py",
        SCALE,
        """
        from arena import OpCase, TestCase

        arena.kernel("times", alias="my own")(times)
        arena.kernel("times_grad")(lambda x, upstream, **attrs: times(upstream))

        class Shared(arena.OpCase):
            op = "times"

        class Declared(Shared, _Base):
            dims: tuple[int, ...] = (3, 2)

        class Stated(_Base):
            points = [{"dtypes": "bfloat16"}, {"dtypes": "float32"}]
        """,
    )
    assert project.ids() == [
        "Declared::precision[dims:3x2-cpu-float32]",
        "Declared::precision[dims:3x2-cpu-float16]",
        "Declared::precision[dims:3x2-cpu-float32-my_own]",
        "Declared::grad[dims:3x2-cpu-float32]",
        "Stated::precision[cpu-bfloat16]",
        "Stated::precision[cpu-bfloat16-my_own]",
        "Stated::grad[cpu-bfloat16]",
        "Stated::precision[nr:2-cpu-float32]",
        "Stated::precision[nr:2-cpu-float32-my_own]",
        "Stated::grad[nr:2-cpu-float32]",
    ]
    assert project.ids("--arena-dtype float64,bfloat16 --arena-alias def -k precision") == [
        "Declared::precision[cpu-float64]",
        "Declared::precision[cpu-bfloat16]",
        "Stated::precision[cpu-bfloat16]",
    ]
    output = project.run("pytest -rs -W error --arena-effort quick")
    assert "9 passed, 1 skipped" in output
    assert "unsupported: times on cpu has no bfloat16 kernel" in output


def test_marks_fixtures_and_last_failed(project):
    project.write(
        "test_a.py",
        twice("fine", "wrong", "also fine"),
        """
        @pytest.fixture(autouse=True, params=["p", "q"])
        def each(request):
            yield
            print("torn down", request.param)

        @pytest.mark.xfail(strict=True)
        class Known(_Twice):
            mode: str = "wrong"

        class Skipped(Twice):
            pytestmark = pytest.mark.skip(reason="not today")
        """,
    )
    output = project.run("pytest -s", 1)
    assert "2 failed, 4 passed, 6 skipped, 2 xfailed" in output
    assert output.count("torn down q") == 4
    assert "2 failed, 12 deselected" in project.run("pytest --lf", 1)


def test_mistakes_are_errors_and_never_skips(project):
    project.write(
        "test_a.py",
        SCALE,
        """
        class Incomplete(arena.OpCase):
            inputs = {"X": "n"}

            def base_line(self, x):
                return x

        class Misspelt(_Base):
            op = "sofmax"

        class Broken(_Base):
            def baseline(self, x):
                return x / undefined
        """,
    )
    output = project.run("arena run test_a.py", 2)
    assert "'base_line' a misspelling" in output
    assert "unknown operator 'sofmax'" in output
    assert "x / undefined" in output
    assert "skipped" not in output
    assert "arena/engine" not in output
    project.run("arena run test_a.py::Broken -n0", 2)


def test_a_file_of_kernels_gets_the_catalogues_cases(project):
    kernel = '@arena.kernel("{}", alias="mine")\ndef mine(x):\n    return {}\n'
    project.write("right.py", kernel.format("abs", "np.abs(x)"))
    project.write("wrong.py", kernel.format("abs", "x + 0"))
    project.write("typo.py", kernel.format("abbs", "x"))
    options = "--arena-alias mine --arena-effort quick --arena-dtype float32 -n0"
    assert "abs/mine" in project.run(f"arena run right.py {options}")
    assert "wrong.py::Abs::precision[cpu-float32-mine]" in project.run(
        f"arena run wrong.py {options}", 1
    )
    assert "did you mean 'abs'" in project.run(f"arena run typo.py {options}", 2)


def test_an_imported_case_runs_every_alias_and_a_namesake_only_its_own(project):
    project.write(
        "test_a.py",
        """
        from arena.cases.abs import Abs
        from arena.cases.exp import Exp

        arena.kernel("abs", alias="mine")(np.abs)
        arena.kernel("softmax")(lambda x: x)

        class MyExp(Exp):
            op = "exp"

        class Softmax(arena.OpCase):
            inputs = {"X": "n"}

            def baseline(self, x):
                return x
        """,
    )
    assert project.ids("--arena-place cpu --arena-dtype float32") == [
        "Abs::precision[cpu-float32]",
        "Abs::precision[cpu-float32-mine]",
        "MyExp::precision[cpu-float32]",
        "Softmax::precision[cpu-float32]",
    ]
    assert project.ids("test_a.py::Softmax") == ["Softmax::precision[cpu-float32]"]


def test_arena_run_finds_cases_in_a_folder_and_kernels_in_another_file(project):
    project.write("kernels.py", 'arena.kernel("abs")(lambda x, *, k: x * k)')
    project.write("mine/script.py", "raise SystemExit('this is no test')")
    project.write(
        "mine/abs.py",
        """
        class Abs(arena.OpCase):
            k: int = 2
            inputs = {"X": "3"}

            def baseline(self, x):
                return x * self.k
        """,
    )
    assert "1 passed" in project.run("arena run kernels.py mine -n0 --arena-effort quick")


def test_a_missing_place_is_a_visible_skip_or_an_error(project):
    project.write(
        "conftest.py",
        """
        from arena import places

        for name in ("cuda", "cuda-sim"):
            places.find(name).missing = lambda: "it is unplugged"

        def pytest_sessionfinish():
            cases = [name for name in sys.modules if name.startswith("arena.cases.")]
            print("\\nloaded", [n for n in cases if "._" not in n], "triton" in sys.modules)
        """,
    )
    output = project.run("arena run --arena-op abs --arena-effort quick -n0")
    assert "3 passed, 6 skipped" in output
    assert "place 'cuda' is missing: it is unplugged" in output
    assert "loaded ['arena.cases.abs'] False" in output
    assert "it is unplugged" in project.run("arena run --arena-op abs --arena-place cuda", 4)

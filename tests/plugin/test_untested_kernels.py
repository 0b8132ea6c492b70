"""A run must not exit 0 with a kernel left out in silence."""

CASE = """
class Abs(arena.OpCase):
    op = "{op}"
    inputs = {{"X": "4"}}

    def baseline(self, x):
        return np.abs(x)
"""
KERNEL = """
@arena.kernel("{op}", alias="{alias}", {declared})
def {alias}_{op}(x):
    return {result}
"""


def kernel(op, alias="def", result="np.abs(x)", declared=""):
    return KERNEL.format(op=op, alias=alias, result=result, declared=declared)


def test_kernels_in_the_users_own_package_are_found_before_their_cases(project):
    for package in ("cases", "ops"):
        project.write(f"{package}/__init__.py")
    project.write("cases/abs.py", CASE.format(op="abs"))
    project.write("cases/size.py", CASE.format(op="size"))
    project.write("ops/abs.py", kernel("abs", result="x"))
    project.write("ops/size.py", kernel("size"), kernel("size", "fast", result="x"))
    assert "2 failed, 1 passed" in project.run("arena run . -q --arena-effort=quick", 1)


def test_cases_with_a_base_from_elsewhere_are_found_in_a_folder(project):
    project.write("mine/__init__.py")
    project.write("mine/_base.py", CASE.format(op="abs"), "class Config(dict): ...")
    (project.path / "mine/beside.py").write_text("from ._base import Abs\nclass A(Abs): ...")
    project.write("mine/bundled.py", "from arena.cases.abs import Abs\nclass B(Abs): ...")
    project.write(
        "mine/mixed.py", "class Mixin: ...", CASE.format(op="abs").replace("Abs(", "C(Mixin, ")
    )
    project.write("mine/script.py", "from ._base import Config\nclass E(Config): ...\n1 / 0")
    output = project.run("arena run mine --collect-only -q --arena-place=cpu")
    assert all(f"::{name}::precision" in output for name in "ABC")


def test_an_alias_beside_cases_of_other_operators(project):
    own = CASE.format(op="magnitude"), kernel("magnitude")
    project.write("test_a.py", *own, kernel("relu", "mine"))
    assert "Relu::precision[cpu-float32-mine]" in project.ids()
    project.write("test_a.py", *own, kernel("magnitde", "mine"))
    assert "did you mean 'magnitude'" in project.run("pytest", 2)


def test_a_run_of_nothing_but_skips_has_not_passed(project):
    refusing = kernel("size", declared="requires={'ranks': [3]}")
    project.write(
        "test_a.py", CASE.format(op="size") + "\n    def test_more(self): ...\n", refusing
    )
    output = project.run("arena run . -n0", 5)
    assert "no kernel was run" in output
    assert "Abs.test_more is never run" in output


def test_an_expected_failure_has_run(project):
    case = "@pytest.mark.xfail" + CASE.format(op="size")
    project.write("test_a.py", case, kernel("size", result="x"))
    assert "1 xfailed" in project.run("arena run . -n0")

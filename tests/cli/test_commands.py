import json
import os

import pytest

from arena import discovery
from arena.cli import case_text, index, main


@pytest.fixture(autouse=True)
def _cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


def test_list_gives_operators_places_and_dtypes(capsys):
    assert main(["list", "--json"]) == 0
    entries = {entry["op"]: entry for entry in json.loads(capsys.readouterr().out)}
    assert entries["softmax"]["places"][:3] == ["cpu", "cuda", "cuda-sim"]
    assert "bfloat16" in entries["softmax_grad"]["dtypes"]
    assert "bool" in entries["logical_and"]["dtypes"]


def test_the_list_is_made_again_only_when_a_file_changes(tmp_path, monkeypatch):
    file, made = tmp_path / "case.py", []
    file.write_text("")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(discovery, "modules", lambda group: [discovery.Module("case", file)])
    monkeypatch.setattr(index, "_survey", lambda: made.append(1) or [{"op": len(made)}])
    assert index.entries() == index.entries() == [{"op": 1}]
    os.utime(file, (0, 0))
    assert index.entries() == [{"op": 2}]


def test_the_text_of_each_bundled_file_says_what_its_import_does():
    for module in discovery.case_modules():
        assert index._read_or_import(module) == index._import(module)


def test_the_first_list_imports_no_case(project):
    output = project.run("python -X importtime -m arena list")
    assert "softmax_grad" in output
    assert "numpy" not in output


@pytest.mark.parametrize(
    "text",
    [
        "class A(arena.OpCase):\n    points = [{'dtypes': 'int8'}]",
        "class A(arena.OpCase):\n    @property\n    def dtypes(self): ...",
        "class A(arena.OpCase):\n    dtypes = tuple(FLOATS)",
        "F = ('int8',)\nF += ('int16',)\nclass A(arena.OpCase):\n    dtypes = F",
        "class A(arena.OpCase):\n    dtypes = ('int8',)\nA.dtypes = ('int16',)",
        "from elsewhere import Base\nclass A(Base): ...",
        "if True:\n    class A(arena.OpCase):\n        dtypes = ('int8',)",
    ],
)
def test_text_that_is_not_plain_is_never_guessed_at(text, tmp_path):
    (tmp_path / "a.py").write_text(text)
    with pytest.raises(case_text.NeedsImport):
        case_text.stated_dtypes(tmp_path / "a.py")


def test_list_describes_every_operator(capsys):
    for entry in index.entries():
        assert main(["list", entry["op"]]) == 0
        assert f"def {entry['op']}(" in capsys.readouterr().out
    main(["list", "layer_norm"])
    assert "def layer_norm(x, scale, bias, *, epsilon)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["list", "sofmax"], "did you mean 'softmax'"),
        (["lst"], "did you mean 'list'"),
        (["new", "../up"], "no operator name"),
    ],
)
def test_a_mistake_is_named(words, message, capsys):
    assert main(words) == 2
    assert message in capsys.readouterr().err


def test_new_writes_files_that_pass_and_can_fail(project, capsys):
    for op in ("my_op", "clip"):
        assert main(["new", op, "--folder", str(project.path)]) == 0
    output = project.run("pytest --arena-effort quick --arena-dtype float16")
    assert "clip/mine" in output
    assert "my_op" in output
    file = project.path / "test_my_op.py"
    file.write_text(wrong := file.read_text().replace("maximum(wide, 0)", "abs(wide)"))
    project.run("pytest test_my_op.py -x", 1)
    assert main(["new", "my_op", "--folder", str(project.path)]) == 2
    assert file.read_text() == wrong


def test_help_imports_nothing_heavy(project):
    output = project.run("python -X importtime -m arena --help")
    assert "replay" in output
    assert "numpy" not in output
    assert "--arena-shard" in project.run("arena run --help")

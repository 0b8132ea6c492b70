"""`arena audit` on files, folders and the catalogue."""

import sys
from pathlib import Path

import pytest

from arena.cli import main

SHARP = """
import numpy as np
import arena

class Square(arena.OpCase):
    inputs = {"X": "m n"}

    def baseline(self, x):
        return x * x
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_catalogue_is_clean(capsys):
    code = main(["audit"])
    text = capsys.readouterr().out
    assert code == 0, text
    assert int(text.split("Audited")[1].split()[0]) > 100


def test_blind_spots_give_exit_1_in_80_columns(capsys):
    assert main(["audit", str(Path(__file__).with_name("paddle_lite_originals.py"))]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert "blind spots in 6 operators" in lines[-1]
    assert max(len(line) for line in lines if not line.startswith("File")) <= 80


def test_folder_with_namesakes_packages_and_scripts(capsys):
    write("a/square.py", SHARP)
    write("b/square.py", SHARP)
    write("c/json/__init__.py", "")
    write("c/json/base.py", SHARP.replace("Square", "_Base"))
    write("c/json/derived.py", "from .base import _Base\nclass Derived(_Base): pass")
    write("train.py", "class Net(object): pass\nraise SystemExit('a script was run')")
    write(".venv/case.py", SHARP + "1 / 0")
    assert main(["audit", ".", "a/square.py"]) == 0
    assert "3 operators" in capsys.readouterr().out


def test_file_saved_with_a_bom_and_crlf():
    Path("saved.py").write_bytes(SHARP.replace("\n", "\r\n").encode("utf-8-sig"))
    assert main(["audit", "."]) == 0


def test_skipped_case_closes_no_blind_spot():
    text = SHARP + "\nclass Loose(Square):\n    op = 'square'\n    abs_error = 1e3\n"
    assert main(["audit", write("both.py", text)]) == 0
    text = (
        "import pytest\n" + text + "Square.pytestmark = pytest.mark.skip\nLoose.pytestmark = []\n"
    )
    assert main(["audit", write("one_skipped.py", text)]) == 1


def test_mistake_in_one_case_leaves_the_others_audited(capsys):
    broken = SHARP + "\nclass Broken(Square):\n    def baseline(self, x):\n        return x.nope\n"
    assert main(["audit", write("broken.py", broken)]) == 2
    text = capsys.readouterr().out
    assert "AttributeError" in text
    assert "2 operators" in text
    assert "1 operator could not be audited" in text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.py", None, "does not exist"),
        ("notes.txt", "", "not a Python file"),
        ("no_case.py", "x = 1", "no case to audit"),
        ("syntax.py", "def", "SyntaxError"),
        ("leaves.py", "raise SystemExit(0)", "cannot import"),
        ("misspelt.py", SHARP.replace("baseline", "basline"), "basline"),
    ],
)
def test_bad_path(capsys, name, text, message):
    assert main(["audit", name if text is None else write(name, text)]) == 2
    assert message in capsys.readouterr().err

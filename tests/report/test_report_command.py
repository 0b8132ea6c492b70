"""`arena report`: showing, merging and comparing."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from sample_reports import ENVIRONMENT, failing, not_run, passing

from arena.cli import main
from arena.report import json_file
from arena.report.run import Run


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *reports, **environment):
    json_file.write(Run(list(reports), replace(ENVIRONMENT, **environment)), name)
    return name


def test_merged_shards_equal_the_whole_run():
    reports = [passing(w=w) for w in range(5)] + [failing(w=9), passing(w=0)]
    shards = [saved("a", *reports[::2]), saved("b", *reports[1::2]), saved("c", devices={})]
    whole = Path(saved("whole", *reports)).read_bytes()
    for files in (shards, shards[::-1], [*shards, "a"]):
        assert main(["report", "merge", *files, "-o", "out/merged"]) == 0
        assert Path("out/merged").read_bytes() == whole


def test_merge_loses_no_verdict_and_no_environment():
    files = saved("a", passing()), saved("b", failing(), seed=8)
    assert main(["report", "merge", *files, "-o", "a"]) == 0
    run = json_file.read("a")
    assert {report.status for report in run.reports} == {"passed", "failed"}
    assert [each.seed for each in (run.environment, *run.other_environments)] == [7, 8]


def test_missing_shard_writes_nothing(capsys):
    assert main(["report", "merge", saved("a", passing()), "b", "-o", "merged"]) == 2
    assert "cannot read 'b'" in capsys.readouterr().err
    assert not Path("merged").exists()


def test_show_gives_the_verdict(capsys):
    assert main(["report", "show", saved("a", passing())]) == 0
    assert main(["report", "show", saved("b", failing())]) == 1
    assert "The tail is wrong." in capsys.readouterr().out
    assert main(["report", "show", saved("c")]) == 2


@pytest.mark.parametrize(
    ("old", "new", "code", "text"),
    [
        ([passing()], [passing()], 0, "Nothing got worse"),
        ([passing(ulp=4)], [passing(ulp=5)], 0, "Nothing got worse"),
        ([passing(ulp=4, used=0.9)], [passing(ulp=1)], 0, "Nothing got worse"),
        ([failing()], [passing(ulp=50)], 0, "1 fixed"),
        ([failing()], [failing()], 0, "1 still failing"),
        ([not_run()], [passing()], 0, "1 new"),
        ([passing(ulp=1)], [passing(ulp=4)], 1, "1 -> 4 ULP"),
        ([passing(ulp=0, used=0)], [passing(ulp=1)], 1, "0 -> 1 ULP"),
        ([passing(used=0.1)], [passing(used=0.8)], 1, "10% -> 80%"),
        ([passing()], [failing()], 1, "New failures"),
        ([passing()], [passing(), failing()], 1, "New failures"),
        ([], [failing()], 1, "The tail is wrong"),
        ([passing(w=1), passing(w=2)], [passing(w=1)], 1, "Relu(w=2)"),
        ([failing(place="cuda")], [not_run()], 1, "now skipped: no CUDA device"),
    ],
)
def test_compare(capsys, old, new, code, text):
    assert main(["report", "compare", saved("old", *old), saved("new", *new)]) == code
    assert text in capsys.readouterr().out


def test_compare_takes_a_factor_and_names_what_changed(capsys):
    files = saved("old", passing()), saved("new", passing(ulp=4), versions={"numpy": "2.4.0"})
    assert main(["report", "compare", *files, "--factor", "5"]) == 0
    assert "numpy 2.1.0 -> 2.4.0" in capsys.readouterr().out
    assert main(["report", "compare", *files, "--factor", "nan"]) == 2


def test_html_never_replaces_its_report(capsys):
    assert main(["report", "html", saved("a", failing()), "-o", "page.html"]) == 0
    assert "The tail is wrong." in Path("page.html").read_text(encoding="utf-8")
    assert main(["report", "html", "a", "-o", "./a"]) == 2
    assert main(["report", "html", "a", "-o", "a/page.html"]) == 2
    assert "cannot write" in capsys.readouterr().err
    assert json_file.read("a").reports


def test_schema(capsys):
    assert main(["report", "schema"]) == 0
    assert json.loads(capsys.readouterr().out) == json_file.schema()

"""Files that version 0.1.0 wrote. They stay as they are, whatever the writers become."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from arena.cli import main
from arena.replay import container, trials
from arena.replay.values import decode
from arena.report import json_file, serial

SAMPLES = Path(__file__).with_name("version-1")
FLOOR = SAMPLES / "floor-float32-cb9986b0b490.replay"
SHOWN_BY_REPLAY = {
    FLOOR.name: "x float32[1]",
    "assumes_dense-bfloat16-d27a7efd2a01.replay": "bfloat16",
    "lambda-float32-6a6e56b3ac69.replay": "NaN",
    "stale-float32-fc3782adef05.replay": "The trial passes alone",
    "times-float32-c60205ca4d2a.replay": "SIGSEGV",
    "times_grad-float32-73a4ac0a9945.replay": "X@GRAD",
}


@pytest.fixture
def old_project(project):
    shutil.copytree(SAMPLES, project.path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("name", SHOWN_BY_REPLAY)
def test_a_failure_replays_in_a_fresh_process(old_project, name):
    assert SHOWN_BY_REPLAY[name] in old_project.run(f"arena replay {name}", 1)


def test_a_gradient_failure_passes_once_the_kernel_is_fixed(old_project):
    kernels = old_project.path / "kernels.py"
    kernels.write_text(kernels.read_text().replace("(k if x.size < 9 else 1)", "k"))
    assert "passes now" in old_project.run("arena replay times_grad-float32-73a4ac0a9945.replay")


@pytest.mark.parametrize("name", SHOWN_BY_REPLAY)
def test_every_trial_of_a_file_opens(name):
    header, blobs = container.read(SAMPLES / name)
    for trial in (
        header["trial"],
        header.get("original", header["trial"]),
        *header.get("history", ()),
    ):
        assert trials.probe_of(trial, blobs).sizes == trial["probe"]["sizes"]
        for tensor, shape in trial["inputs"]:
            assert list(decode(trial["tensors"][tensor], blobs).shape) == shape


def test_a_check_still_looks_for_its_failure_under_the_same_name(old_project):
    old_project.run("pytest checks.py -k 'not (precision and k:0)' --arena-effort=quick", 1)
    names = {path.name for path in old_project.saved()}
    assert len(names) == 4
    assert names <= {path.name for path in SAMPLES.iterdir()}


def holds(new, old):
    """Whether all of `old` is in `new`: a later version may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    "path", [SAMPLES / "report.json", SAMPLES.parents[1] / "report/version_1.json"]
)
def test_a_json_report_opens_whole(path, tmp_path):
    written = json.loads(path.read_bytes())
    del written["format"], written["version"]
    assert holds(serial.to_data(json_file.read(path)), written)
    assert main(["report", "show", str(path)]) == 1
    assert main(["report", "html", str(path), "-o", str(tmp_path / "page.html")]) == 0


def test_a_file_that_was_unpacked_and_packed_again_opens(tmp_path):
    with zipfile.ZipFile(shutil.copy(FLOOR, tmp_path), "a") as archive:
        archive.writestr("__MACOSX/._0.bin", b"")
    assert container.read(tmp_path / FLOOR.name) == container.read(FLOOR)


def changed(path, change):
    with zipfile.ZipFile(FLOOR) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | change) if "json" in name else data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot read"),
        (lambda path: path.write_text("some text"), "not a replay file"),
        (lambda path: path.write_bytes(FLOOR.read_bytes()[:-30]), "damaged"),
        (lambda path: changed(path, {"version": 2}), "upgrade"),
        (lambda path: changed(path, {"trial": {}}), "damaged"),
    ],
)
def test_a_bad_file_is_no_verdict(make, message, tmp_path, capfd):
    make(tmp_path / "a.replay")
    assert main(["replay", str(tmp_path / "a.replay")]) == 2
    assert message in capfd.readouterr().err

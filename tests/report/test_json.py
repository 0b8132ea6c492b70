"""The JSON report, and the plain data that it is made of."""

import json
import marshal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from sample_reports import failing, hostile, not_run, passing, run_of

import arena
from arena.report import json_file, serial

SCHEMA = json.loads((files("arena.report") / "report.schema.json").read_text())
REPORTS = [failing(w=3), passing(w=4), not_run(), hostile()]


@pytest.fixture
def path(tmp_path):
    json_file.write(run_of(*REPORTS), tmp_path / "run.json")
    return tmp_path / "run.json"


def texts(reports):
    return sorted(map(repr, reports))  # NaN is not equal to itself, but its text is


def test_round_trip_through_strict_json(path):
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    run = json_file.read(path)
    assert texts(run.reports) == texts(REPORTS)
    assert run.environment == run_of().environment


def test_real_failure_survives():
    with pytest.raises(arena.PrecisionError) as caught:
        arena.check(np.sin, np.cos, inputs={"x": "m n"}, dtypes=["bfloat16"])
    data = json.loads(json.dumps(serial.to_data(caught.value.report), allow_nan=False))
    assert serial.from_data(data) == caught.value.report


def test_data_is_plain_whatever_the_report_holds():
    report = failing()
    report.accuracy.max_abs, report.seed = np.float64("inf"), np.int64(3)
    report.accuracy.by_size = [(np.int32(4), np.float32(0.5))]
    report.case, report.reason = np.str_("Case"), "caf\udce9"
    report.failure.differences[0].worst[0].actual = 2**64 - 1
    data = serial.to_data(report)
    assert repr(marshal.loads(marshal.dumps(data))) == repr(data)
    back = serial.from_data(data)
    assert (back.accuracy.max_abs, back.seed, back.reason) == (np.inf, 3, "caf\\udce9")
    assert back.failure.differences[0].worst[0].actual == 2**64 - 1


def test_order_of_arrival_does_not_show(path, tmp_path):
    reports = [*REPORTS, passing(w=4, used=0.5)]
    json_file.write(run_of(*reports), path)
    json_file.write(run_of(*reports[::-1]), tmp_path / "other.json")
    assert path.read_bytes() == (tmp_path / "other.json").read_bytes()


def test_published_schema_is_that_of_the_model():
    def rules(schema):  # early versions of pydantic leave out the docstrings of dataclasses
        def without_prose(node):
            return {key: value for key, value in node.items() if key != "description"}

        return json.loads(json.dumps(schema), object_hook=without_prose)

    assert rules(json_file.schema()) == rules(SCHEMA), (
        "run: arena report schema > arena/report/report.schema.json"
    )


def test_schema_accepts_reports_and_refuses_others(path):
    jsonschema = pytest.importorskip("jsonschema")
    data = json.loads(path.read_bytes())
    jsonschema.validate(data, SCHEMA)
    data["reports"][0]["status"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, SCHEMA)


def test_version_1_keeps_its_infinities():
    run = json_file.read(Path(__file__).with_name("version_1.json"))
    assert [report.status for report in run.reports] == ["failed", "passed", "skipped"]
    assert run.reports[0].failure.differences[0].worst[1].expected == -np.inf
    assert run.environment.seed == 7


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_by_an_editor(path, encoding):
    path.write_bytes(path.read_bytes().decode().replace("\n", "\r\n").encode(encoding))
    assert texts(json_file.read(path).reports) == texts(REPORTS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-40], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: b"\x93NUMPY\xff", "not JSON"),
        (lambda data: b"[" * 100_000, "not JSON"),
        (lambda data: b'{"tests": []}', "not a report"),
        (lambda data: b"[]", "not a report"),
        (lambda data: data.replace(b'"version":1', b'"version":2'), "version 2.*upgrade"),
        (lambda data: data.replace(b'"skipped"', b'"fine"'), r"damaged.*reports\.3\.status"),
        (lambda data: data.replace(b'"status":"failed",', b""), r"damaged.*reports\.0\.status"),
    ],
)
def test_bad_file(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(arena.UsageError, match=f"run.json.*{message}"):
        json_file.read(path)


def test_environment_imports_no_library():
    script = (
        "import sys; from arena.report.run import environment\n"
        "found = environment(5, ['cpu'])\n"
        "print(found.seed, found.versions['numpy'], *found.devices, 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["5", np.__version__, "cpu", "False"]

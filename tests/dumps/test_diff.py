import argparse
import os
import pickle
import subprocess
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from arena.cli import diff as command
from arena.dumps import numpy_files
from arena.report import json_file

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
WRONG = np.where(X == 13, np.float32(14), X)


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        code = command.run(parser.parse_args(arguments))
        return code, " ".join("".join(capsys.readouterr()).split())

    return run


def save_as(path, array):
    with open(path, "wb") as file:
        np.save(file, array)


def tensor(array, dtype=torch.float32):
    return torch.tensor(array).to(dtype)


WRITERS = {
    "plain.npy": np.save,
    "upper.NPY": save_as,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "big.npy": lambda path, x: np.save(path, x.astype(">f4")),
    "integers.npy": lambda path, x: np.save(path, x.astype(">i8")),
    "bfloat16.npy": lambda path, x: np.save(path, x.astype(ml_dtypes.bfloat16)),
    "stored.npz": lambda path, x: np.savez(path, y=np.asfortranarray(x)),
    "packed.npz": lambda path, x: np.savez_compressed(path, y=x.astype(ml_dtypes.bfloat16)),
    "a.safetensors": lambda path, x: save_file({"y": tensor(x, torch.bfloat16)}, path, {"k": "v"}),
    "bare.pt": lambda path, x: torch.save(tensor(x).requires_grad_(), path),
    "sparse.pt": lambda path, x: torch.save(tensor(x).to_sparse(), path),
    "nested.pth": lambda path, x: torch.save({"m": [tensor(x, torch.bfloat16)], "n": "a"}, path),
    "old.pt": lambda path, x: torch.save(tensor(x), path, _use_new_zipfile_serialization=False),
    "pytorch_model.bin": lambda path, x: torch.save({"y": tensor(x)}, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_both_ways(diff, name):
    WRITERS[name](name, X)
    np.save("right.npy", X)
    np.save("wrong.npy", WRONG)
    code, text = diff(name, "right.npy")
    if name == "old.pt" and code and torch.__version__ >= "2.15":  # its safe loader refuses these
        assert (code, "save it again" in text) == (2, True), text
        return
    assert code == 0
    code, text = diff(name, "wrong.npy")
    assert code == 1
    assert "1 of 24 elements" in text
    assert "[1, 0, 1] 13 14" in text


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_named(diff, name):
    WRITERS[name](name, X)
    np.save("right.npy", X)
    for length in (os.path.getsize(name) - 30, 20, 5):
        os.truncate(name, length)
        code, text = diff(name, "right.npy")
        assert (code, name in text, "truncated" in text) == (2, True, True), text


@pytest.mark.parametrize("name", ["plain.npy", "packed.npz", "stored.npz", "a.safetensors"])
def test_damage_anywhere_ends_in_a_verdict_or_a_message(diff, name, tmp_path):
    WRITERS[name](name, X)
    np.save("wrong.npy", X + 100)
    clean = (tmp_path / name).read_bytes()
    for at in range(0, len(clean), 2):
        (tmp_path / name).write_bytes(clean[:at] + bytes([clean[at] ^ 0x15]) + clean[at + 1 :])
        assert diff(name, "wrong.npy")[0] in (1, 2)


def test_float8_saved_by_numpy(diff):
    np.save("b.npy", np.array([1.0, 2, 3]))
    np.save("e5.npy", np.array([1, 2, 3], ml_dtypes.float8_e5m2))
    np.save("e4.npy", np.array([1, 2, 3], ml_dtypes.float8_e4m3fn))
    assert diff("e5.npy", "b.npy")[0] == 0
    assert "--dtype float8_e4m3fn" in diff("e4.npy", "b.npy")[1]
    assert diff("e4.npy", "b.npy", "--dtype", "float8_e4m3fn")[0] == 0


def test_scalars_empty_tensors_and_nan(diff):
    arrays = {"s": np.float32(2), "e": np.zeros((0, 3)), "n": np.array([np.nan, np.inf])}
    np.savez("a.npz", **arrays)
    save_file({name: torch.tensor(array) for name, array in arrays.items()}, "b.safetensors")
    assert diff("a.npz", "b.safetensors") == (
        0,
        "PASSED 3 tensors (3 elements) within tolerance Largest no error",
    )


def test_raw_files(diff):
    WRONG.tofile("a.bin")
    X.tofile("b.out")
    np.save("b.npy", X)
    for shape in ("2,3,4", "2x3x4", "(2, -1, 4)"):
        assert "[1, 0, 1]" in diff("a.bin", "b.out", "--dtype", "float32", "--shape", shape)[1]
    assert "[1, 0, 1]" in diff("a.bin", "b.npy", "--dtype", "float32")[1]
    assert diff("b.npy", "b.out", "--dtype", "float32")[0] == 0


def test_tolerances(diff):
    np.save("a.npy", WRONG)
    np.save("b.npy", X)
    limits = [("--atol", "1"), ("--atol", "0.9"), ("--rtol", "0.08"), ("--rtol", "0.075")]
    assert [diff("a.npy", "b.npy", *limit)[0] for limit in limits] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.npy b.npy", "gone.npy: No such file"),
        ("a.bin b.npy", "needs --dtype"),
        ("a.xyz b.npy", "format is unknown"),
        ("a.txt b.npy --dtype float32", "reads no text"),
        ("a.bin b.npy --dtype float32 --shape 5,5", "takes 100 bytes, but there are 96"),
        ("a.bin b.npy --dtype float32 --shape 5", "too long"),
        ("a.bin b.npy --dtype flaot32", "did you mean 'float32'"),
        ("a.bin b.npy --dtype float32 --shape 2.5", "--shape '2.5'"),
        ("b.npy b.npy --atol nan", "--atol=nan"),
        ("b.npy b.npy --rtol=-1", "--rtol=-1"),
        ("flat.npy b.npy", "shape (24,) in flat.npy, but (2, 3, 4) in b.npy"),
        ("words.npy words.npy", "dtype str"),
        ("two.npz b.npy", "no names match: two.npz holds 'p', 'q'"),
        ("empty empty", "holds no tensors"),
    ],
)
def test_bad_input_exits_2_with_its_cause(diff, arguments, cause):
    X.tofile("a.bin")
    X.tofile("a.xyz")
    np.savetxt("a.txt", X.ravel())
    np.save("b.npy", X)
    np.save("flat.npy", X.ravel())
    np.save("words.npy", np.array(["a"]))
    np.savez("two.npz", p=X, q=X)
    os.mkdir("empty")
    code, text = diff(*arguments.split())
    assert code == 2
    assert cause in text


class Marker:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled(diff, tmp_path):
    objects = np.array([Marker()])
    np.save("a.npy", objects)
    np.savez("a.npz", y=objects)
    torch.save({"y": Marker()}, "a.pt")
    (tmp_path / "b.pt").write_bytes(pickle.dumps(Marker(), protocol=2))
    for name in ("a.npy", "a.npz", "a.pt", "b.pt"):
        code, text = diff(name, name)
        assert (code, "pickled" in text) == (2, True), text
    assert not os.path.exists("unpickled")


def test_folders_point_to_the_first_layer_that_diverges(diff, tmp_path):
    for side in "ab":
        (tmp_path / side / "model").mkdir(parents=True)
    for layer in range(12):
        np.save(f"a/model/layer{layer}.npy", WRONG if layer in (2, 10) else X)
        torch.save(tensor(X), f"b/model/layer{layer}.pt")
    for stray in ("a/.DS_Store", "a/model/._layer1.npy", "b/notes.txt"):
        (tmp_path / stray).write_text("stray")
    code, text = diff("a", "b")
    assert code == 1
    assert text.startswith("First to diverge: model/layer2 (tensor 3 of 12; 2 differ).")
    assert "Later model/layer10: 1 of 24" in text
    assert text.endswith("Ignored notes.txt")
    os.remove("a/model/layer7.npy")
    code, text = diff("a", "b")
    assert code == 2
    assert "'model/layer7' is missing from a" in text
    assert "First to diverge: model/layer2" in text
    np.save("b/model/layer0.npy", X)
    assert "also holds a tensor called 'model/layer0'" in diff("a", "b")[1]


def test_a_link_back_up_the_tree_is_not_followed(diff, tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        np.save(f"{side}/x.npy", X)
    os.symlink(".", "a/latest")
    assert diff("a", "b")[0] == 0


def test_a_missing_tensor_is_never_a_pass(diff):
    np.savez("a.npz", p=X)
    np.savez("b.npz", p=X, q=X)
    for pair in [("a.npz", "b.npz"), ("b.npz", "a.npz")]:
        code, text = diff(*pair)
        assert (code, "PASSED" in text, "'q' is missing from a.npz" in text) == (2, False, True)


def test_an_archive_keeps_its_saved_order_but_numbers_ascend(diff):
    names = ["stem", "block10", "block2", "[red]head\x1b"]
    np.savez("a.npz", **dict.fromkeys(names, WRONG))
    np.savez("b.npz", **dict.fromkeys(names, X))
    text = diff("a.npz", "b.npz")[1]
    places = [text.index(name) for name in ["stem", "block2", "block10", r"[red]head\x1b"]]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda x: x.T, "transposed"),
        (lambda x: x * 1.5, "factor of 1.5"),
        (lambda x: x * (np.arange(19) < 16), "last 3 columns"),
        (lambda x: x + np.sin(1e3 * x), "a.npy differs. FAILED"),
    ],
)
def test_a_pattern_is_named_where_there_is_one(diff, fault, words):
    right = np.random.default_rng(0).standard_normal((19, 19))
    np.save("a.npy", fault(right).astype("float32"))
    np.save("b.npy", right)
    assert words in diff("a.npy", "b.npy")[1]


def test_report_files(diff, tmp_path):
    np.savez("a.npz", p=X, q=X * np.nan)
    np.savez("b.npz", p=X, q=X)
    assert diff("a.npz", "b.npz", "--json", "r.json", "--html", "r.html")[0] == 1
    assert [report.status for report in json_file.read("r.json").reports] == ["passed", "failed"]
    assert (tmp_path / "r.html").read_text().lower().startswith("<!doctype html>")
    assert "would overwrite" in diff("a.npz", "b.npz", "--json", "b.npz")[1]
    code, text = diff("a.npz", "b.npz", "--json", "r.json/r.json")
    assert (code, "cannot write" in text, "24 of 24" in text) == (2, True, True)


def test_large_files_are_mapped(diff, monkeypatch):
    monkeypatch.setattr(numpy_files, "_UNPACK_IN_MEMORY", 1000)
    big = np.zeros(2**23, "float32")
    np.save("b.npy", big)
    big[-1] = 1
    np.savez("a.npz", y=big)
    np.savez_compressed("c.npz", y=big)
    save_file({"y": torch.from_numpy(big)}, "a.safetensors")
    big.tofile("a.bin")
    for name in ("a.npz", "c.npz", "a.safetensors", "a.bin"):
        tracemalloc.start()
        text = diff(name, "b.npy", "--dtype", "float32")[1]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert "[8388607] 1 0" in text
        assert peak < big.nbytes / 2


def test_safetensors_need_no_other_library(tmp_path):
    save_file({"y": tensor(X, torch.bfloat16)}, tmp_path / "a.safetensors")
    script = """
import argparse, sys
sys.modules["torch"] = sys.modules["safetensors"] = None
from arena.cli import diff
diff.add_arguments(parser := argparse.ArgumentParser())
assert "numpy" not in sys.modules
sys.exit(diff.run(parser.parse_args(["a.safetensors"] * 2)))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

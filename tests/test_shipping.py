"""Arena installed outside the checkout, beside its core dependencies and nothing else."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[1]


def run(*words, cwd):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST_"))}
    environment |= {"XDG_CACHE_HOME": str(cwd), "OMP_NUM_THREADS": "1"}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("arena", "ops", "cases"):
        shutil.copytree(
            CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in (CHECKOUT / "pyproject.toml", *CHECKOUT.glob("README*"), *CHECKOUT.glob("LICEN*")):
        shutil.copy(file, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *words, cwd=folder)
    return folder


def link_core_dependencies(site):
    """Those of this environment, so that no package index is needed."""
    wanted = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    while wanted:
        requirement = Requirement(wanted.pop())
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        distribution = metadata.distribution(requirement.name)
        wanted += distribution.requires or []
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_arena_run_needs_only_the_core_dependencies(origin, source, tmp_path):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    target = f"git+{source.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source, cwd=tmp_path)
        [target] = tmp_path.glob("*.whl")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, target, cwd=tmp_path)
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {
        "arena",
        "bin",
    }
    link_core_dependencies(site)

    work = tmp_path / "work"
    (work / "cases").mkdir(parents=True)
    (work / "cases/__init__.py").write_text("raise ImportError('a package of the user')")
    arena = home / "bin/python", site / "bin/arena"
    options = "--arena-op=softmax,expand", "--arena-effort=quick", "--arena-html=report.html"
    output = run(*arena, "run", *options, "--arena-json=report.json", cwd=work)
    assert "place 'cuda-sim' is missing" in output
    reports = json.loads((work / "report.json").read_text())["reports"]
    assert {(report["place"], report["status"]) for report in reports} == {
        ("cpu", "passed"),
        ("cuda", "skipped"),
        ("cuda-sim", "skipped"),
    }
    assert "softmax" in (work / "report.html").read_text()
    if origin == "wheel":
        listed = {entry["op"] for entry in json.loads(run(*arena, "list", "--json", cwd=work))}
        assert listed >= {path.stem for path in CHECKOUT.glob("cases/[a-z]*.py")}

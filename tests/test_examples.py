"""Each folder of examples/ passes as a project of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted({path.parent for path in Path(__file__).parents[1].glob("examples/*/test_*.py")})


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_example(folder, tmp_path):
    if folder.name == "onnx_runtime":
        pytest.importorskip("onnxruntime")  # it is released late for each new Python
    project = shutil.copytree(folder, tmp_path / folder.name)
    command = [sys.executable, "-m", "pytest", "-q"]
    environment = os.environ | {"PYTEST_ADDOPTS": ""}
    run = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "2 passed" in run.stdout, run.stdout + run.stderr

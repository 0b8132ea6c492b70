"""Someone else's package adds a kernel, a case and a place."""

import os
import subprocess
import sys

FILES = {
    "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
    "acme-1.0.dist-info/entry_points.txt": """
[arena.kernels]
acme = acme.kernels
[arena.cases]
acme = acme.cases
[arena.places]
npu = acme.place:Npu
""",
    "acme/__init__.py": "",
    "acme/place.py": """
import arena

class Npu(arena.Place):
    kernel_place = "npu"

    def missing(self):
        return "there is only one" if self.name == "npu:1" else None
""",
    "acme/kernels.py": """
import arena

arena.kernel("triple", place="npu", dtypes="float32")(lambda x: 3 * x)
arena.kernel("triple", place="npu", alias="wrong", dtypes="float32")(lambda x: 2 * x)
""",
    "acme/cases/__init__.py": "",
    "acme/cases/triple.py": """
import arena

class Triple(arena.OpCase):
    inputs = {"X": "n"}

    def baseline(self, x):
        return 3 * x
""",
}


def test_entry_points(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])

    def run(*options):
        command = [sys.executable, "-m", "arena", "run", "--arena-op=triple", "-n0", *options]
        environment = os.environ | {"PYTHONPATH": path}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    code, text = run()
    assert code == 1 and "1 failed, 1 passed" in text and "npu" in text, text
    code, text = run("--arena-place=npu:1")
    assert code >= 2 and "there is only one" in text, text

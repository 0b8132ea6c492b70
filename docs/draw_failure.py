"""Draws failure.svg, the report of the README's example: python docs/draw_failure.py"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

docs = Path(__file__).parent
[example] = re.findall(r"```python\n(.*?)```", (docs.parent / "README.md").read_text(), re.DOTALL)
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "test_row_max.py").write_text(example)
    command = [sys.executable, "-m", "pytest", "-q", "--color=yes", "-k", "float32"]
    environment = os.environ | {"COLUMNS": "80", "FORCE_COLOR": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
lines = Text.from_ansi(done.stdout.replace(f"{folder}/", "")).split("\n")
last = next(i for i, line in enumerate(lines) if line.plain.startswith("Rerun"))
console = Console(record=True, width=80)
console.print(Text("\n").join(lines[2 : last + 1]))
picture = console.export_svg(title="pytest test_row_max.py")
# The picture must not fetch fonts.
(docs / "failure.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))

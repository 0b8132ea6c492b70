"""The direction of imports, as docs/architecture.md states it."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ENGINE = {"engine", "probes", "case", "tester", "diagnosis", "gradients", "replay", "audit"}
FORBIDDEN = {
    "ops": {"cases", "engine"},
    "cases": {"ops", "engine"},
    "arena": {"ops", "cases"},
    "arena/compare": {*ENGINE, "budget", "tracing"},
    "arena/tracing": {*ENGINE, "budget"},
    "arena/budget": ENGINE,
    "arena/report": ENGINE,
}


def parts_imported_by(path):
    """The modules directly under `arena` that a file imports."""
    folders = path.relative_to(ROOT).parent.parts
    package = ".".join(folders if folders[0] == "arena" else ("arena", *folders))
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {
        name.removeprefix("arena.").split(".")[0]
        for name in names
        if name.startswith(("arena.", "ops", "cases"))
    }


def offenders(folder, forbidden):
    files = sorted((ROOT / folder).rglob("*.py"))
    assert files
    return [str(path.relative_to(ROOT)) for path in files if parts_imported_by(path) & forbidden]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_run_one_way(folder):
    assert offenders(folder, FORBIDDEN[folder]) == []


def test_the_rule_sees_an_import():
    assert "arena/tester.py" in offenders("arena", {"engine"})


def test_only_the_command_line_imports_the_plugin():
    assert {Path(name).parts[1] for name in offenders("arena", {"plugin"})} <= {"plugin", "cli"}


def test_the_plugin_loads_nothing_heavy():
    code = "import sys, arena.plugin; print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "code",
    [
        "import torch; x = torch.ones(3).bfloat16(); arena.assert_close(x, x)",
        "import torch; arena.check(abs, abs, inputs={'x': torch.ones(3).bfloat16()})",
        "arena.check(abs, abs, inputs={'x': 'n'}, dtypes=['e4m3'], effort='quick')",
        "arena.check(abs, abs, inputs={'x': 'n'}); assert 'ml_dtypes' not in sys.modules",
    ],
)
def test_ml_dtypes_is_imported_when_it_is_needed(code, tmp_path):
    subprocess.run([sys.executable, "-c", f"import sys, arena; {code}"], cwd=tmp_path, check=True)

"""Every example in the manual runs, every link leads somewhere, and the reference is whole."""

import inspect
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from projects import Project, labelled, twice
from safetensors.numpy import save_file

import arena
from arena.engine.subject import Options
from arena.kernels import Declaration
from arena.settings import Settings

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """Each command with the output shown. Installs, benchmarks and other machines cannot run."""
    typed = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.M)
    return [
        (command.partition(" #")[0], shown)
        for command, shown in typed
        if command.startswith(("arena ", "pytest ")) and "ssh=" not in command
    ]


def assert_shows(output, shown):
    """`...` stands for any text."""
    rest = output
    for part in re.split(r"(?<!\S)\.\.\.(?!\S)", shown):
        assert part.strip() in rest, f"The page shows\n{part}\nbut it printed\n{output}"
        rest = rest[rest.index(part.strip()) :]


def run_examples(project, page):
    # A file in a process of its own: Triton reads source, and pages register kernels.
    (project.path / "page.py").write_text("\n\n".join(blocks(page)), "utf-8")
    return project.run("python page.py")


def save_named_examples(project, page):
    for example in blocks(page):
        if name := re.match(r"# (\w+\.py)\n", example):
            (project.path / name[1]).write_text(example, "utf-8")


def save_dumps(project):
    values = np.arange(2048, dtype=np.float32).reshape(8, 2, 128) % 256
    for name in ("mine.npy", "reference.npy", "gpu_dump/out.npy", "cpu_dump/out.npy"):
        (project.path / name).parent.mkdir(exist_ok=True)
        np.save(project.path / name, values)
    save_file({"out": values}, project.path / "reference.safetensors")
    values.astype(ml_dtypes.bfloat16).tofile(project.path / "out.bin")


BLIND_CASE = """
class FusedAdd(arena.OpCase):
    op = "fusion_elementwise_add_activation"
    inputs = dict.fromkeys("XY", np.arange(24) * 1.1)

    def baseline(self, x, y):
        return np.maximum(x + y, 0)
"""
# What a page takes for granted in the reader's project.
GRANTED = {
    "audit.md": lambda project: project.write("tests/test_fused_add.py", BLIND_CASE),
    "ci.md": lambda project: project.write("tests/test_twice.py", twice("right")),
    "comparing.md": save_dumps,
    "replay.md": lambda project: run_examples(project, DOCS / "replay.md"),
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, project):
    if "import onnxruntime" in "".join(blocks(page)):
        pytest.importorskip("onnxruntime")  # it is released late for each new Python
    output = run_examples(project, page)
    if page.name == "comparing.md":
        assert_shows(output, *blocks(page, "text"))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands_run_and_print_what_is_shown(page, project):
    save_named_examples(project, page)
    GRANTED.get(page.name, id)(project)
    for command, shown in commands(page):
        if re.fullmatch(r"arena run( --.*| *)", command) and "--arena-op" not in command:
            command += " --arena-op=abs --arena-place=cpu"  # the whole catalogue takes minutes
        if command.startswith("arena replay"):
            command = f"arena replay {project.saved()[0]}"  # the name depends on the script's path
        fails = "replay" in command or re.search("^(FAILED|BLIND)", shown, re.M)
        assert_shows(project.run(command, 1 if fails else 0), shown)


def test_the_readme_example_fails_as_pictured(project):
    project.write("test_row_max.py", *blocks(ROOT / "README.md"))
    cause = project.run("pytest -q -k float32", 1).partition("Wrong only")[2].splitlines()[0]
    assert cause and cause.replace(" ", "&#160;") in (DOCS / "failure.svg").read_text("utf-8")


def test_the_edits_of_the_tutorial(project):
    tiles, scaled_sum = blocks(DOCS / "tutorial.md")
    project.write("test_tiles.py", tiles)
    [replay] = labelled("Replay", project.run("pytest", 1))
    project.run(replay, 1)
    fixed = tiles.replace("filler=0", "filler=-np.inf")
    project.write("test_tiles.py", re.sub(r"(arena\.check\(.*)", r"print(\1)", fixed))
    assert_shows(project.run("pytest -s"), "Sizes ... Layouts ... Values")
    project.write("test_scaled_sum.py", scaled_sum.replace("=np.float32", "=np.float16"))
    assert 'compute="float16"' in project.run("arena run test_scaled_sum.py", 1)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S | re.M)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), anchor


def missing_from_reference(names):
    code = re.findall(r"```.*?```|`[^`]*`", (DOCS / "reference.md").read_text("utf-8"), re.S)
    return set(names) - set(re.findall(r"[\w-]+", " ".join(code)))


def test_the_reference_has_every_name_and_keyword():
    names = list(arena.__all__)
    models = Options, Declaration, Settings, arena.Requires, arena.Input, arena.Size, arena.OpDesc
    for model in models:
        names += model.model_fields
    methods = [value for name, value in vars(arena.Arena).items() if name.startswith("test_")]
    functions = filter(inspect.isfunction, (getattr(arena, name) for name in arena.__all__))
    for function in (*functions, *methods):
        parameters = inspect.signature(function).parameters.values()
        names += [p.name for p in parameters if p.default is not p.empty]
    assert not missing_from_reference(names)


HELP = """
import contextlib
from arena.cli import main

for command in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
"""


def test_the_reference_has_every_command_and_option(project):
    def listed(text):
        return re.findall(r"^    (\w+)  ", text, re.M)

    project.write("helps.py", HELP)
    top, actions = project.run("arena --help"), listed(project.run("arena report --help"))
    words = [*listed(top), *(f"'report {action}'" for action in actions)]
    options = re.findall(r"--[\w-]+", top + project.run(f"python helps.py {' '.join(words)}"))
    assert "--factor" in options and "--arena-seed" in options
    assert missing_from_reference([*listed(top), *actions, *options]) == {"--help"}


def test_the_support_matrix_is_current(project):
    table = project.run("arena list --markdown")
    assert (DOCS / "catalogue.md").read_text("utf-8").endswith(f"\n\n{table}")

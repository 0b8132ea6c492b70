"""Collects cases/ under the name that it is installed as, and keeps saved failures apart."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pytest

from arena import discovery
from arena.plugin.collection import InstalledModule

_CASES = Path(__file__).parent / "cases"
_NUMBERS = itertools.count()


def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # As a package, pytest would import the folder once more, as `cases`.
    return pytest.Dir.from_parent(parent, path=path) if path == _CASES else None


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector):
    found = yield
    if file_path.parent != _CASES or file_path.suffix != ".py":
        return found
    module = discovery.Module(f"arena.cases.{file_path.stem}", file_path)
    return [] if file_path.name.startswith("_") else [InstalledModule.of(parent, module)]


@pytest.fixture
def project(tmp_path: Path):
    from projects import Project

    return Project(tmp_path / "project")


@pytest.fixture(autouse=True)
def _own_folder_for_failures(request: pytest.FixtureRequest) -> Iterator[None]:
    """No test of Arena may see the failures that another one saved."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent != _CASES:
            base = request.getfixturevalue("tmp_path_factory").getbasetemp()
            patch.setenv("ARENA_FOLDER", str(base / "saved" / str(next(_NUMBERS))))
        yield

"""A file is written whole or not at all."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.files import write_atomically


@pytest.fixture(params=["unnamed drafts", "named drafts"])
def path(request, tmp_path, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return tmp_path / "made" / "report.json"


def test_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own(path):
    write_atomically(path, b"one")
    (plain := path.with_name("plain")).touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    write_atomically(path, b"two")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"two", 0o640)


def test_full_disk_keeps_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_writers_at_once_leave_one_whole_file(path):
    contents = [bytes([number]) * 200_000 for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda data: write_atomically(path, data), contents))
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() in contents


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
def test_kill_leaves_nothing(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no files without a name")
    (tmp_path / "report").write_bytes(b"old")
    script = (
        "import os; from arena.files import write_atomically\n"
        "os.fsync = lambda descriptor: os.kill(os.getpid(), 9)\n"
        "write_atomically('report', b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_link_and_pipe_are_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to("target")
    write_atomically(link, b"data")
    assert (link.is_symlink(), (tmp_path / "target").read_bytes()) == (True, b"data")
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"data")
        assert reader.read() == b"data"

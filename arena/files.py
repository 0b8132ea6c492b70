"""Writes a file whole or not at all."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Put `data` at `path`, making its folders. On `OSError`, what was there is unchanged."""
    path = Path(path)
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device must be written to, not replaced
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".arena-{os.urandom(8).hex()}.tmp")
    try:
        if not _write_then_name(draft, data):
            _fill(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), data, close=True)
        with suppress(OSError):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _write_then_name(draft: Path, data: bytes) -> bool:
    """Write a file that has no name until it is complete, so that a kill leaves nothing behind.

    False where the system or the file system cannot do that.
    """
    try:
        descriptor = os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):
        return False
    try:
        _fill(descriptor, data, close=False)
        with suppress(OSError):
            # Python follows the link in /proc only when it is given a folder descriptor.
            os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
            return True
        return False
    finally:
        os.close(descriptor)


def _fill(descriptor: int, data: bytes, *, close: bool) -> None:
    with open(descriptor, "wb", closefd=close) as file:
        file.write(data)
        file.flush()
        os.fsync(descriptor)

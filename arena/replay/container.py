"""The replay file: a zip archive of one JSON header and the raw bytes of its arrays."""

# The witness of a crash writes these without NumPy, so this module needs the standard library only.
import io
import json
import os
import zipfile
import zlib
from typing import Any

from ..errors import UsageError
from ..files import write_atomically

VERSION = 1
_FORMAT, _HEADER = "arena-replay", "failure.json"
_MOST_BYTES = 2**31

Header = dict[str, Any]


def pack(header: Header, blobs: list[bytes]) -> bytes:
    text = json.dumps({"format": _FORMAT, "version": VERSION, **header}, allow_nan=False)
    members = {_HEADER: text.encode(), **{f"{i}.bin": blob for i, blob in enumerate(blobs)}}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            # A ZipInfo has a fixed date, so equal failures give equal files.
            archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def save(folder: str, name: str, data: bytes) -> str:
    """Put a file into a folder that git ignores. Raises `OSError`."""
    ignore, path = os.path.join(folder, ".gitignore"), os.path.join(folder, name)
    # A folder that the user named may hold their own files.
    is_ours = os.path.basename(folder) == ".arena" or not os.path.exists(folder)
    if is_ours and not os.path.exists(ignore):
        write_atomically(ignore, b"*\n")
    write_atomically(path, data)
    return os.path.abspath(path)


def read(path: str) -> tuple[Header, list[bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > _MOST_BYTES:
                raise UsageError(f"{path} holds {size:,} bytes; the limit is {_MOST_BYTES:,}")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != _FORMAT:
                raise ValueError("it has another format")
            if header["version"] > VERSION:
                raise UsageError(
                    f"{path} has version {header['version']}, and this Arena reads up to "
                    f"{VERSION}; upgrade precision-arena"
                )
            # An archiver may have added members of its own.
            count = sum(name.removesuffix(".bin").isdecimal() for name in archive.namelist())
            return header, [archive.read(f"{i}.bin") for i in range(count)]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise damaged(path, error) from None


def damaged(path: str, error: Exception) -> UsageError:
    return UsageError(
        f"{path} is not a replay file, or is damaged ({type(error).__name__}: {error})"
    )

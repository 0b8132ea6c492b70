"""`.npy` and `.npz`. NumPy's own loader neither maps the latter nor knows bfloat16 and float8."""

import ast
import shutil
import struct
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..dtypes import DTYPES
from .mapping import Tensors, Unreadable, check_size, checked_shape, mapped

_LONGEST_HEADER = 2**16
_UNPACK_IN_MEMORY = 2**24  # a larger compressed tensor is unpacked to a temporary file
# What `np.save` writes for dtypes that are not NumPy's own.
_FOREIGN = {"V2": DTYPES["bfloat16"], "f1": DTYPES["float8_e5m2"]}


def _header(
    stream: IO[bytes], size: int, stated: np.dtype | None
) -> tuple[np.dtype, tuple[int, ...], str]:
    """Dtype, shape and order of an array that takes `size` bytes with its header."""
    start = stream.read(8)
    if not np.lib.format.MAGIC_PREFIX.startswith(start[:6]):
        raise Unreadable("it is not in NumPy's .npy format")
    length = int.from_bytes(stream.read(2 if start[6:7] == b"\x01" else 4), "little")
    if not length or stream.tell() + length > size:
        raise Unreadable("it is truncated: its header is incomplete")
    try:
        header = ast.literal_eval(stream.read(min(length, _LONGEST_HEADER)).decode())
        descr, shape, fortran = header["descr"], header["shape"], header["fortran_order"]
        dtype = _dtype(descr, stated)
    except (ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError):
        raise Unreadable("its header is damaged") from None
    check_size(dtype, checked_shape(shape), size - stream.tell())
    return dtype, tuple(shape), "F" if fortran else "C"


def _dtype(descr: Any, stated: np.dtype | None) -> np.dtype:
    if not isinstance(descr, str):
        raise Unreadable("it holds records, not a tensor")
    code = descr.lstrip("<|")
    if stated is not None and code == f"V{stated.itemsize}":
        return stated
    if code == "V1":
        raise Unreadable("np.save did not record its 1-byte dtype; try --dtype float8_e4m3fn")
    dtype = _FOREIGN[code] if code in _FOREIGN else np.dtype(descr)
    if dtype.hasobject:
        raise Unreadable("it holds pickled Python objects, which Arena never loads")
    return dtype


def read_npy(path: Path, stated: np.dtype | None) -> Tensors:
    return {"": partial(_map_npy, path, stated)}


def _map_npy(path: Path, stated: np.dtype | None) -> np.ndarray:
    with path.open("rb") as file:
        header = _header(file, path.stat().st_size, stated)
        return mapped(path, file.tell(), *header)


def read_npz(path: Path, stated: np.dtype | None) -> Tensors:
    try:
        archive = zipfile.ZipFile(path)  # stays open for as long as its tensors are wanted
    except zipfile.BadZipFile:
        raise Unreadable("it is truncated, or not an .npz archive") from None
    return {
        member.filename.removesuffix(".npy"): partial(_map_member, path, archive, member, stated)
        for member in archive.infolist()
        if member.filename.endswith(".npy") and not Path(member.filename).name.startswith("._")
    }


def _map_member(
    path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, stated: np.dtype | None
) -> np.ndarray:
    with archive.open(member) as stream:
        dtype, shape, order = _header(stream, member.file_size, stated)
        if member.file_size <= _UNPACK_IN_MEMORY:
            return np.ndarray(shape, dtype, stream.read(), order=order)  # type: ignore[arg-type]
        if member.compress_type != zipfile.ZIP_STORED:
            with tempfile.TemporaryFile() as unpacked:
                shutil.copyfileobj(stream, unpacked)
                return mapped(unpacked, 0, dtype, shape, order)
        with path.open("rb") as file:
            # The data follows 30 bytes of local header, which end in the lengths of two fields.
            file.seek(member.header_offset + 26)
            start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
        return mapped(path, start + stream.tell(), dtype, shape, order)

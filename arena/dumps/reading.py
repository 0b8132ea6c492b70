"""From a file or a folder to its tensors by name, in the order of their layers."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from ..errors import UsageError
from .mapping import Tensors, Unreadable, check_size, mapped
from .numpy_files import read_npy, read_npz
from .safetensors_files import read_safetensors
from .torch_files import read_torch

_READERS = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".safetensors": read_safetensors,
    ".pt": read_torch,
    ".pth": read_torch,
    ".ckpt": read_torch,
}
_RAW = (".bin", ".raw", ".dat")
_TEXT = (".txt", ".csv", ".tsv", ".json", ".log")


@dataclass
class Dump:
    path: Path
    dtype: np.dtype | None = None  # of files that do not record theirs
    shape: tuple[int, ...] | None = None  # of raw files; one axis may be -1
    tensors: Tensors = field(default_factory=dict)
    shapeless: set[str] = field(default_factory=set)  # raw tensors, for want of `shape`
    ignored: list[str] = field(default_factory=list)  # a folder's other files

    def __post_init__(self) -> None:
        with _naming(self.path):
            if self.path.is_dir():
                self._add_folder()
            else:
                self._add_file(self.path, "")
            if not self.tensors:
                raise Unreadable("it holds no tensors")

    def _add_folder(self) -> None:
        files = {path.relative_to(self.path).as_posix(): path for path in _files(self.path)}
        # Without its suffix, so that layer1.npy comes before layer1.attn.npy.
        for name in sorted(files, key=lambda name: (_natural(os.path.splitext(name)[0]), name)):
            stem, suffix = os.path.splitext(name)
            if suffix.lower() in (*_READERS, *_RAW):
                with _naming(files[name]):
                    self._add_file(files[name], stem)
            else:
                self.ignored.append(name)

    def _add_file(self, path: Path, stem: str) -> None:
        if not path.stat().st_size and self.dtype is None:
            raise Unreadable("it is empty")
        suffix = path.suffix.lower()
        if suffix in _READERS:
            found = _READERS[suffix](path, self.dtype)
        elif suffix == ".bin" and _is_zip(path):
            found = read_torch(path, self.dtype)
        elif suffix in _TEXT:  # read as raw floats, any two would be tiny, and so agree
            raise Unreadable("Arena reads no text; convert it with numpy.loadtxt and numpy.save")
        elif self.dtype is not None:
            found = {"": partial(_map_raw, path, self.dtype, self.shape)}
            if self.shape is None:
                self.shapeless.add(stem)
        elif suffix in _RAW:
            raise Unreadable("a raw file needs --dtype, and --shape unless it is flat")
        else:
            raise Unreadable(
                f"its format is unknown. Arena reads {', '.join(_READERS)}, "
                "and raw binary with --dtype and --shape"
            )
        unordered = suffix == ".safetensors"  # its writers sort by dtype and name
        for inner in sorted(found, key=_natural) if unordered else _numbers_ascending(found):
            name = "/".join(filter(None, [stem, inner]))
            if name in self.tensors:
                raise Unreadable(f"another file beside it also holds a tensor called {name!r}")
            self.tensors[name] = partial(_load, path, inner, found[inner])


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name != "__MACOSX":
            yield from _files(path, (*above, real)) if path.is_dir() else [path]


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _map_raw(path: Path, dtype: np.dtype, shape: tuple[int, ...] | None) -> np.ndarray:
    size, shape = path.stat().st_size, (-1,) if shape is None else shape
    if -1 in shape:
        row = max(-prod(shape) * dtype.itemsize, 1)
        shape = tuple(-(-size // row) if length == -1 else length for length in shape)
    check_size(dtype, shape, size)
    return mapped(path, 0, dtype, shape)


def _natural(name: str) -> list[str | int]:
    return [
        int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name.lower()))
    ]


def _numbers_ascending(names: Iterable[str]) -> list[str]:
    """The saved order, which is usually that of execution, but with layer2 before layer10."""
    names = list(names)
    families = defaultdict(list)
    for name in sorted(names, key=_natural, reverse=True):
        families[re.sub("[0-9]+", "0", name)].append(name)
    return [families[re.sub("[0-9]+", "0", name)].pop() for name in names]


def _load(path: Path, inner: str, load: Callable[[], np.ndarray]) -> np.ndarray:
    with _naming(f"{inner!r} in {path}" if inner else path):
        return load()


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    try:
        yield
    except (Unreadable, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot read {source}: {cause}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"cannot read {source}: it is damaged ({error})") from None

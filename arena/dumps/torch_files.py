"""What `torch.save` wrote, through torch's weights-only loader."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..compare.operands import is_tensor, on_host, plain
from .mapping import Tensors, Unreadable


def read_torch(path: Path, stated: np.dtype | None) -> Tensors:
    try:
        import torch
    except ImportError:
        raise Unreadable("reading it needs torch: pip install torch") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            mmap = zipfile.is_zipfile(path)  # the older format cannot be mapped
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)
    except Exception as error:
        # torch's own message recommends loading without the restriction.
        refused = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and refused:
            raise Unreadable(
                f"it holds a pickled {refused[1]}, which Arena never loads; save tensors alone"
            ) from None
        if "not in the zipfile format" in str(error):
            raise Unreadable(
                "it is truncated, or pickled without the zip format of torch.save, which this "
                "torch does not load safely; save it again with the default options"
            ) from None
        raise Unreadable("it is truncated, or not tensors saved by torch.save") from None
    tensors: Tensors = {}
    for name, value in _leaves(saved, ()):
        if name in tensors:
            raise Unreadable(f"two of its tensors are called {name!r}")
        tensors[name] = partial(_as_array, value)
    return tensors


def _leaves(value: Any, keys: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """Tensors and numbers, with dotted names as in a state dict."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    elif is_tensor(value) or isinstance(value, int | float):
        yield ".".join(map(str, keys)), value


def _as_array(value: Any) -> np.ndarray:
    return on_host(plain(value)) if is_tensor(value) else np.asarray(value)

"""Values as JSON and raw bytes, and back. Decoding builds nothing but data and pydantic models."""

import enum
import math
from typing import Any

import numpy as np

from .. import arrays, dtypes
from ..validation import Model
from . import references
from .references import Reference, Unnamed

_PLAIN = (str, int, bool, type(None))


class Encoder:
    def __init__(self) -> None:
        self.blobs: list[bytes] = []
        self.modules: set[str] = set()  # those that the values refer to

    def array(self, array: np.ndarray) -> dict[str, Any]:
        blob = array.tobytes()
        if blob not in self.blobs:
            self.blobs.append(blob)
        return {"array": [self.blobs.index(blob), dtypes.name_of(array.dtype), array.shape]}

    def encode(self, value: Any) -> Any:
        """Every JSON object in the result has one key, which says what it stands for."""
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is list:
            return [self.encode(item) for item in value]
        if kind is tuple:
            return {"tuple": self.encode(list(value))}
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if kind is dict:
            return {"dict": [[self.encode(key), self.encode(v)] for key, v in value.items()]}
        if isinstance(value, np.generic) and value.dtype.kind not in "SUMmO":
            return {"scalar": self.array(np.asarray(value))}
        if is_tensor(value):
            return self.array(arrays.to_numpy(value))
        if isinstance(value, enum.Enum):
            return {"member": [self._reference(kind), value.name]}
        if isinstance(value, Model):
            return {"model": [self._reference(kind), self.encode(stated_fields(value))]}
        return {"import": self._reference(value)}

    def _reference(self, value: Any) -> list[str]:
        if (reference := references.find(value)) is None:
            raise Unnamed
        self.modules.add(reference.module)
        return list(reference)


def is_tensor(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return dtypes.name_of(value.dtype) in dtypes.DTYPES
    return not isinstance(value, type) and hasattr(value, "__dlpack__")


def stated_fields(model: Model) -> dict[str, Any]:
    """The keywords that make this model, and for a case, this point of its sweep."""
    fields = {
        name: getattr(model, name) for name in model.__dict__ if name in model.model_fields_set
    }
    settings = fields.pop("point_settings", None)
    return fields | (settings or {})


def decode(data: Any, blobs: list[bytes]) -> Any:
    if isinstance(data, list):
        return [decode(item, blobs) for item in data]
    if not isinstance(data, dict):
        return data
    [(kind, content)] = data.items()
    match kind:
        case "float":
            return float(content)
        case "tuple":
            return tuple(decode(content, blobs))
        case "range":
            return range(*content)
        case "dict":
            return dict(decode(content, blobs))
        case "scalar":
            return decode(content, blobs)[()]
        case "array":
            index, dtype, shape = content
            return np.frombuffer(blobs[index], dtypes.DTYPES[dtype]).reshape(shape).copy()
        case "member":
            return _class(content[0], enum.Enum)[content[1]]
        case "model":
            return _class(content[0], Model)(**decode(content[1], blobs))
        case "import":
            return Reference(*content).resolve()
    raise ValueError(f"a value of unknown kind {kind!r}")


def _class(reference: list[str], base: type) -> Any:
    found = Reference(*reference).resolve()
    if not issubclass(found, base):
        raise ValueError(f"{Reference(*reference)} is no {base.__name__}")
    return found

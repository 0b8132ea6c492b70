"""Reading and writing elements by index, through views too."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from .array import Traced, implements, innermost, is_certain, plain, traced
from .interpreter import Term


def read(array: Traced, key: Any) -> Traced:
    parts = key if type(key) is tuple else (key,)
    if array.root is None and len(parts) == array.ndim and {*map(type, parts)} == {int}:
        # One element is always a copy. Scalar loops spend much of their time here.
        return Traced(array.interpreter, array.interpreter.move(itemgetter(key), (array._term,)))
    if innermost(parts) is None:
        return array.moved(itemgetter(key))
    return gather(lambda source, *indices: source[indices], array, *parts)


def gather(pick: Callable[..., Any], source: Any, *parts: Any) -> Traced:
    """The move `pick(source, *parts)`, where some parts may be traced indices."""
    interpreter = innermost((source, *parts))
    source = traced(interpreter, source)
    doubtful, fill = _split(parts)
    if not doubtful:
        certain = fill()
        return source.moved(lambda array: pick(array, *certain))
    terms = [traced(interpreter, index).term for index in doubtful]
    term = interpreter.gather(lambda a, *indices: pick(a, *fill(*indices)), source.term, terms)
    return Traced(interpreter, term)


def _split(parts: tuple) -> tuple[list[Traced], Callable[..., tuple]]:
    """The integer indices that are in doubt, and a function that puts others in their places."""
    places = [i for i, part in enumerate(parts) if not is_certain(part) and part.dtype.kind != "b"]
    fixed = [None if i in places else plain(part) for i, part in enumerate(parts)]

    def fill(*indices: Any) -> tuple:
        given = dict(zip(places, indices, strict=True))
        return tuple(given.get(i, part) for i, part in enumerate(fixed))

    return [parts[i] for i in places], fill


def write(array: Traced, key: Any, source: Any, ufunc: np.ufunc | None = None) -> None:
    """`array[key] = source`, or `ufunc.at(array, key, source)`."""
    interpreter = array.interpreter
    if innermost((array, key, source)) is not interpreter:
        interpreter.give_up("a value is written into an array that was made before its trace")
    source = traced(interpreter, source).astype(array.dtype, copy=False)
    if ufunc is None and array.root is None and key is ... and source.shape == array.shape:
        value = source.term
        array.replace(value if array.ndim else interpreter.move(lambda a: a[...], [value]))
        return
    parts = key if type(key) is tuple else (key,)
    if innermost(parts) is None:
        _write(array, key, source.term, ufunc)
    elif len(parts) == 1 and not is_certain(mask := parts[0]) and mask.dtype.kind == "b":
        if ufunc is not None or source.size != 1:
            interpreter.give_up("the number of selected elements depends on rounding")
        mask = mask.reshape(mask.shape + (1,) * (array.ndim - mask.ndim))
        write(array, ..., np.where(mask, source.reshape(()), array))
    else:
        doubtful, fill = _split(parts)
        terms = [traced(interpreter, index).term for index in doubtful]
        _write(array, fill(*[term[0] for term in terms]), source.term, ufunc)
        if terms:
            root, positions = _root(array), _positions(array)
            root.replace(interpreter.unsettle(root.term, lambda *i: positions[fill(*i)], terms))


def _root(array: Traced) -> Traced:
    return array if array.root is None else array.root


def _positions(array: Traced) -> np.ndarray:
    """Where in its flattened root each element of `array` lies."""
    root = _root(array)
    if root.positions is None:
        root.positions = np.arange(root.size).reshape(root.shape)
    positions = root.positions
    for step in array.path:
        positions = step(positions)
    return positions


def _write(array: Traced, key: Any, source: Term, ufunc: np.ufunc | None) -> None:
    root = _root(array)
    if root is not array:
        positions = _positions(array)[key]
        key = np.unravel_index(positions, root.shape) if root.ndim else ...
    if ufunc is None:
        root.replace(root.interpreter.assign(root._term, key, source, root.owns), owns=True)
    else:
        root.replace(root.interpreter.scatter(ufunc, root.term, key, source))


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None, mode: Any = "raise") -> Traced:
    return gather(lambda source, i: np.take(source, i, axis, mode=mode), a, indices)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Traced:
    return gather(lambda source, i: np.take_along_axis(source, i, axis), arr, indices)


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    if axis is None:
        return put(arr, indices, values)
    key: list[Any] = list(np.indices(arr.shape, sparse=True))
    key[axis] = indices
    writable(arr, indices, values)[tuple(key)] = values


@implements(np.put)
def put(a: Any, ind: Any, v: Any) -> None:
    positions = plain(ind)
    values = np.resize(v, np.shape(positions))
    writable(a, ind, v)[np.unravel_index(np.mod(positions, a.size), a.shape)] = values


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = None, where: Any = True) -> None:
    writable(dst, src, where)[...] = src if where is True else np.where(where, src, dst)


@implements(np.putmask)
def putmask(a: Any, mask: Any, values: Any) -> None:
    copyto(a, np.resize(values, a.shape), where=mask)


@implements(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any) -> None:
    writable(a, val)[(np.arange(min(a.shape)),) * a.ndim] = val


def writable(target: Any, *operands: Any) -> Traced:
    if type(target) is not Traced:
        innermost(operands).give_up("a result is written into an array that is not traced")
    return target

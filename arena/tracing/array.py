"""The array that traced code sees. It holds a term, and keeps views in step with their base."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .interpreter import Interpreter, Term

# The traced form of NumPy's functions, and of each method of a ufunc.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
UFUNC_METHODS: dict[str, Callable[..., Any]] = {}

_NUMERIC_LIBRARIES = ("numpy", "scipy", "torch", "jax", "jaxlib", "onnx", "onnxruntime", "numba")


def implements(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(implementation: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def is_library(module: str) -> bool:
    return module.partition(".")[0] in _NUMERIC_LIBRARIES


class Traced:
    """No subclass of ndarray, so that nothing can read its values unseen."""

    __slots__ = ("_term", "interpreter", "owns", "path", "positions", "root", "version")

    def __init__(self, interpreter: Interpreter, term: Term) -> None:
        self.interpreter = interpreter
        self._term = term
        self.root: Traced | None = None  # a view is `path`, a series of moves, applied to `root`
        self.path: tuple[Callable[[Any], Any], ...] = ()
        self.positions: np.ndarray | None = None  # kept for writing through views
        self.version = 0
        self.owns = False  # nothing else refers to the term, so assignment may change it in place

    @property
    def term(self) -> Term:
        root = self.root
        if root is None:
            self.owns = False
        elif self.version != root.version:
            self._term, self.version = root._read(self.path), root.version
        return self._term

    def replace(self, term: Term, owns: bool = False) -> None:
        """Give an array that is no view new contents."""
        self._term, self.owns = term, owns
        self.version += 1

    def _read(self, path: tuple[Callable[[Any], Any], ...]) -> Term:
        def follow(array: Any) -> Any:
            for step in path:
                array = step(array)
            return array.copy("K") if copies and array.ndim else array[()] if copies else array

        copies = self.owns
        return self.interpreter.move(follow, (self._term,))

    def moved(self, rearrange: Callable[[Any], Any]) -> Traced:
        """`rearrange(self)`, which is a view if it would be one in NumPy."""
        root = self if self.root is None else self.root
        before = self.raw
        if root.owns:
            after = rearrange(before)
            term = root._read((*self.path, rearrange))
        else:
            term = self.interpreter.move(rearrange, (self.term,))
            before, after = self.raw, _raw(term[0])
        result = Traced(self.interpreter, term)
        if type(after) is np.ndarray and np.may_share_memory(after, before):
            result.root, result.path, result.version = root, (*self.path, rearrange), root.version
        return result

    @property
    def raw(self) -> Any:
        """The plain array behind the term, for its shape and dtype: a view's may be out of date."""
        return _raw(self._term[0])

    shape = property(lambda self: self._term[0].shape)
    dtype = property(lambda self: self._term[0].dtype)
    ndim = property(lambda self: self._term[0].ndim)
    size = property(lambda self: self._term[0].size)
    # `isinstance(x, np.ndarray)` must take the same branch as in the plain run.
    __class__ = property(lambda self: type(self.raw))

    def __getattr__(self, name: str) -> Any:
        if name in ("itemsize", "nbytes", "strides", "flags", "device"):
            return getattr(self.raw, name)
        if name.startswith("_") or not hasattr(self.raw, name):
            raise AttributeError(name)
        self.interpreter.give_up(f"the array attribute .{name} is not traced")

    def __repr__(self) -> str:
        return repr(self.term[0])

    def __format__(self, spec: str) -> str:
        return format(self.term[0], spec)

    def __len__(self) -> int:
        return len(self.raw)

    def __iter__(self) -> Iterator[Traced]:
        return (self.moved(operator.itemgetter(index)) for index in range(len(self)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return UFUNC_METHODS[method](ufunc, *operands, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            return on_integers(function, *args, **options)
        if options.get("out") is None:
            options.pop("out", None)
            return FUNCTIONS[function](*args, **options)
        out = options.pop("out")
        return store(out, FUNCTIONS[function](*args, **options))

    def __arena_elementwise__(self, function: Callable[..., Any], operands: Any) -> Traced:
        return apply(function, *operands)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        # Integers may index a plain table. Any other use could hide arithmetic from the trace.
        caller = sys._getframe(1)
        is_take = caller.f_code.co_name in ("take", "_wrapfunc")  # np.take, by version
        in_library = is_library(caller.f_globals.get("__name__", "")) and not is_take
        self.interpreter.released_integers = True
        kinds = {self.dtype.kind, np.dtype(int if dtype is None else dtype).kind}
        if in_library or not kinds <= set("biu"):
            self.interpreter.give_up("values are copied into an array that is not traced")
        return np.array(plain(self), dtype)

    def __float__(self) -> float:
        self.interpreter.give_up("a value becomes a Python float, or enters an untraced array")

    def __bool__(self) -> bool:
        return bool(plain(self if self.dtype.kind == "b" else apply(np.not_equal, self, 0)))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.ndim:
            raise TypeError("only integer scalars can be used as an index")
        self.interpreter.released_integers = True
        return int(plain(self))

    def __int__(self) -> int:
        self.interpreter.released_integers = True
        return int(plain(self if self.dtype.kind in "biu" else self.astype(np.int64)))

    def __hash__(self) -> int:
        return hash(plain(self))


def _raw(value: Any) -> Any:
    while type(value) is Traced:
        value = value._term[0]
    return value


def innermost(operands: Iterable[Any]) -> Any:
    """The interpreter of the deepest trace among `operands`, lists included, or None."""
    found = None
    for operand in operands:
        kind = type(operand)
        if kind is Traced:
            interpreter = operand.interpreter
        elif kind is list or kind is tuple:
            interpreter = innermost(operand)
        else:
            continue
        if found is None or (interpreter is not None and interpreter.depth > found.depth):
            found = interpreter
    return found


def term_of(interpreter: Interpreter, operand: Any) -> Term:
    kind = type(operand)
    if kind is Traced:
        if operand.interpreter is interpreter:
            return operand.term
        # An outer trace's array is a constant here. It may be assigned to later, hence the copy.
        return interpreter.constant(operand.snapshot())
    if kind is float or kind is int or kind is bool:
        return interpreter.constant(operand)  # these adapt to the other operand's dtype
    if (kind is list or kind is tuple) and innermost(operand) is not None:
        terms = [traced(interpreter, part).term for part in operand]
        return interpreter.move(lambda *parts: np.stack(parts), terms)
    value = operand if isinstance(operand, np.generic) else np.array(operand)
    if value.dtype.kind not in "biufV" or isinstance(operand, np.ma.MaskedArray | np.matrix):
        interpreter.give_up(f"{kind.__name__} values of dtype {value.dtype} are not traced")
    return interpreter.constant(value)


def traced(interpreter: Interpreter, operand: Any) -> Traced:
    """`operand` as an array of this trace."""
    if type(operand) is Traced and operand.interpreter is interpreter:
        return operand
    if type(operand) in (float, int, bool):
        operand = np.array(operand)[()]
    return Traced(interpreter, term_of(interpreter, operand))


def together(*operands: Any) -> list[Any]:
    """All operands as arrays of the deepest trace among them."""
    interpreter = innermost(operands)
    return [traced(interpreter, operand) for operand in operands]


def apply(function: Callable[..., Any], *operands: Any) -> Any:
    interpreter = innermost(operands)
    if interpreter is None:
        return function(*operands)
    terms = [term_of(interpreter, operand) for operand in operands]
    return Traced(interpreter, interpreter.elementwise(function, terms))


def store(out: Any, result: Any) -> Any:
    if type(out) is not Traced:
        result.interpreter.give_up("a result is written into an array that is not traced")
    out[...] = result
    return out


def is_certain(operand: Any) -> bool:
    """Whether every trace knows these integers or booleans for sure."""
    while type(operand) is Traced:
        term = operand.term
        if not operand.interpreter.is_certain(term):
            return False
        operand = term[0]
    return True


def plain(operand: Any) -> Any:
    """`operand`, which may be a list or tuple, with certain integers in place of traced ones."""
    kind = type(operand)
    if kind is list or kind is tuple:
        return kind(map(plain, operand))
    if kind is not Traced:
        return operand
    if operand.dtype.kind not in "biu":
        operand.interpreter.give_up("float values are used where they cannot be traced")
    if not is_certain(operand):
        operand.interpreter.give_up("a branch, a shape or an index depends on rounding")
    while type(operand) is Traced:
        operand = operand.term[0]
    return operand


def on_integers(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Any function at all may run untraced from certain integers to integers."""
    interpreter = innermost((args, list(options.values())))
    refusal = f"{getattr(function, '__qualname__', function)} is not traced"

    def check(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [check(item) for item in part]
        if part is None or np.asarray(_raw(part)).dtype.kind in "fcV":
            interpreter.give_up(refusal)

    def wrap(result: Any) -> Any:
        if isinstance(result, list | tuple):
            rebuild = getattr(type(result), "_make", type(result))
            return rebuild(map(wrap, result))
        return (
            traced(interpreter, result) if isinstance(result, np.ndarray | np.generic) else result
        )

    check([part for part in (*args, *options.values()) if part is not None])
    result = function(*plain(args), **{name: plain(part) for name, part in options.items()})
    check(result)  # None would mean that it wrote into an argument
    return wrap(result)

"""`arena new`."""

import argparse
import inspect
import keyword
import re
import shlex
from pathlib import Path

from ..errors import UsageError
from ..kernels import Kernel
from ..replay.literals import Literals
from ..replay.values import stated_fields
from . import operators

_NEW_OPERATOR = '''\
"""A kernel for {op}, and the case that tests it."""

import numpy as np

import arena


@arena.kernel("{op}", place="cpu")
def {op}_kernel(x, *, scale):
    """Gets the inputs in order and the attributes by keyword. Put your own code here."""
    wide = x.astype(np.float32)
    return (np.maximum(wide, 0) * np.float32(scale)).astype(x.dtype)


class {case}(arena.OpCase):
    op = "{op}"
    dtypes = ("float32", "float16", "bfloat16")

    # Each field is an attribute, and each combination of their values is a test.
    scale: float = arena.sweep(1.0, 0.5)

    # Arena chooses m and n, the values and the layout.
    inputs = {{"X": "m n"}}

    def baseline(self, x):
        """The plainest formula. It gets float64, and the tolerance is derived from it."""
        return np.maximum(x, 0) * self.scale
'''

_KNOWN_OPERATOR = '''\
"""A kernel for {op}. A file with kernels and no test gets the catalogue's cases for them.

`arena list {op}` describes the operator.
"""

{imports}
from {module} import {name} as bundled


@arena.kernel({declaration})
def {op}_kernel({parameters}):
    # Put your own code in place of this line.
    return bundled({arguments})
'''


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", help="a new operator, or one of the catalogue")
    parser.add_argument("--folder", default=".", help="where test_OP.py goes (default: here)")


def run(args: argparse.Namespace) -> int:
    op = args.op
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", op):
        raise UsageError(f"{op!r:.120} is no operator name: use letters, digits and _, as in my_op")
    kernel = operators.bundled_kernel(op)
    text = _for_known(kernel) if kernel else _NEW_OPERATOR.format(op=op, case=_class_name(op))
    path = Path(args.folder, f"test_{op}.py")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _create(path, text)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror or error}") from None
    print(f"Wrote {path}. Run it with: arena run {shlex.quote(str(path))}")
    return 0


def _create(path: Path, text: str) -> None:
    """Never over a file that is there, and never half."""
    file = path.open("x", encoding="utf-8")
    try:
        with file:
            file.write(text)
    except OSError:
        path.unlink()
        raise


def _class_name(op: str) -> str:
    name = "".join(part[:1].upper() + part[1:] for part in op.split("_"))
    return f"{name}Case" if keyword.iskeyword(name) else name


def _for_known(kernel: Kernel) -> str:
    literals = Literals()
    declared = {"place": "cpu", "alias": "mine", **stated_fields(kernel.declared)}
    declaration = ", ".join(literals.arguments([kernel.op], declared)).replace("'", '"')
    assert kernel.signature
    given = kernel.signature.parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in given])
    return _KNOWN_OPERATOR.format(
        op=kernel.op,
        imports="\n".join(literals.imports()),
        module=kernel.module,
        name=kernel.function.__name__,
        declaration=declaration,
        parameters=str(bare)[1:-1],
        arguments=", ".join(
            f"{p.name}={p.name}" if p.kind is p.KEYWORD_ONLY else str(p).partition("=")[0]
            for p in bare.parameters.values()
        ),
    )

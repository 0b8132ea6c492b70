"""What the kernels of the second set share."""

import numpy as np
from operators import Subject

FLOATS = ("float32", "float16", "bfloat16")


def fault_in(subjects):
    def fault(operator, dtype, mechanism, compute=None):
        def register(kernel):
            subjects.append(Subject(kernel.__name__, operator, kernel, dtype, mechanism, compute))
            return kernel

        return register

    return fault


def double(x):
    return np.array(x, dtype=np.float64, order="C")


def right(operator, *inputs):
    """The correctly rounded result in a new array, so that a planted fault is the only one."""
    copies = [x.copy() if x.dtype.kind in "iub" else double(x) for x in inputs]
    out = np.asarray(operator.baseline(*copies))
    return np.array(out, inputs[0].dtype if out.dtype.kind == "f" else out.dtype, order="C")


def room_around(x):
    """How many elements of the allocation lie before and after a dense array."""
    owner = x
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if not (x.size and x.flags.c_contiguous and owner.flags.forc):
        return 0, 0
    before = x.ctypes.data - owner.ctypes.data
    return before // x.itemsize, (owner.nbytes - before - x.nbytes) // x.itemsize

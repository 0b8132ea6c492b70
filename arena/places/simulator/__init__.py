"""Runs Triton kernels on the host, with the results that a GPU would give.

Triton's own interpreter must be chosen before Triton is imported, and differs from a GPU in its
rounding, its NaNs and its reading of Python. This package keeps its NumPy back end, mends that
(`builder`), and drives it as the compiler would (`source`, `language`).
"""

from .launch import compiling, simulating

__all__ = ["compiling", "simulating"]

"""Checks of backward kernels, against the forward baseline or the forward kernel."""

from .checks import check_grad, test_grad

__all__ = ["check_grad", "test_grad"]

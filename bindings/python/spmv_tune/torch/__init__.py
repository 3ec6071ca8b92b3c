"""A sparse layer for PyTorch. Importing this also registers the operators that autograd needs."""

from . import _product  # noqa: F401
from ._layer import SparseLinear

__all__ = ["SparseLinear"]

"""An autotuner for the sparse matrix-vector product, on CUDA GPUs and on CPUs.

>>> A = spmv_tune.tune(a)  # a is a sparse matrix of SciPy, CuPy or PyTorch
>>> y = A @ x
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION as __version__  # noqa: F401
from ._native import Plan

__all__ = ["Operator", "Plan", "TuningWarning", "read", "tune"]

if TYPE_CHECKING:
    from . import torch as torch
    from ._notes import TuningWarning
    from ._operator import Operator, tune
    from ._read import read
else:
    # The command and a search's workers import this package too, and SciPy would take longer than their own start.
    _MODULES = {"Operator": "._operator", "tune": "._operator", "read": "._read", "TuningWarning": "._notes"}

    def __getattr__(name: str) -> object:
        if name == "torch":
            return import_module(".torch", __name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

"""Predicts a CUDA kernel's time under register caps, with no GPU. docs/python.md is the manual."""

import importlib
from typing import TYPE_CHECKING

from ._api import audit, diff, gpu, gpus, kernels, occupancy, predict, run, sweep, trace
from ._errors import CheckFailedError, Error, MissingToolError, PredictionWarning
from ._job import Code
from ._library import version as _version
from ._results import (
    Advice,
    Assumption,
    Audit,
    AuditedKernel,
    Diff,
    Finding,
    Gpu,
    Gpus,
    Kernel,
    Kernels,
    KernelTotal,
    Launches,
    Occupancy,
    Prediction,
    Program,
    Result,
    Study,
    Sweep,
    Variant,
)

__version__ = _version()
__all__ = [
    "Advice",
    "Assumption",
    "Audit",
    "AuditedKernel",
    "CheckFailedError",
    "Code",
    "Diff",
    "Error",
    "Finding",
    "Gpu",
    "Gpus",
    "Kernel",
    "KernelTotal",
    "Kernels",
    "Launches",
    "MissingToolError",
    "Occupancy",
    "Prediction",
    "PredictionWarning",
    "Program",
    "Result",
    "Study",
    "Sweep",
    "Variant",
    "audit",
    "diff",
    "gpu",
    "gpus",
    "kernels",
    "occupancy",
    "predict",
    "run",
    "sweep",
    "trace",
]

# These import the package that they are named for, so each waits until it is used.
if not TYPE_CHECKING:

    def __getattr__(name):
        if name in ("triton", "kernel_tuner"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Triton kernels with no GPU: compile one, rank its configs, or prune them for `triton.autotune`.

`regsim.predict`, `sweep`, `run` and `diff` take a compiled kernel or a `@triton.jit` function themselves.
"""

from ._compiling import compile
from ._jobs import job_for
from ._pruning import prune
from ._ranking import Candidate, Ranking, rank

__all__ = ["Candidate", "Ranking", "compile", "job_for", "prune", "rank"]

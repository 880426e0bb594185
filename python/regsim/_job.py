"""What a call is asked about, once a kernel of any package has been turned into an input."""

import os
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Code:
    """An input in memory. `name` stands for its path in results, and headers are looked for beside it."""

    data: str | bytes = field(repr=False)
    name: str = "kernel"


Input = str | os.PathLike[str] | Code


@dataclass(frozen=True)
class Job:
    """`options` are the keywords of `regsim.sweep`."""

    input: Input
    options: dict[str, Any]

"""What the package raises and warns of."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Result


class Error(Exception):
    """Bad input. `result` has what could still be worked out, such as the registers of untimed code."""

    __module__ = "regsim"

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


class MissingToolError(Error):
    """One of NVIDIA's tools is needed, and is not installed."""

    __module__ = "regsim"


class CheckFailedError(Error):
    """`fail_if_slower` or an audit's `baseline` found a regression."""

    __module__ = "regsim"


class PredictionWarning(UserWarning):
    """Something that a result assumes."""

    __module__ = "regsim"

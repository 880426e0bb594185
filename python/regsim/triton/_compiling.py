"""Compiles calls of a `@triton.jit` function for a GPU that need not be there."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel
from triton.runtime.cache import triton_key

from .._errors import Error
from ._binding import Call, bind, name_arguments
from ._targets import target_of, targeting


@dataclass(frozen=True)
class Build:
    kernel: CompiledKernel
    values: dict[str, Any]


def build_call(call: Call, target: GPUTarget) -> Build:
    return Build(triton.compile(call.source, target=target, options=call.options), call.values)


def build_all(
    kernel: Any,
    values: dict[str, Any],
    configs: Sequence[triton.Config | None],
    target: GPUTarget,
    jobs: int | None = None,
) -> list[Build | BaseException]:
    """For each config its build, or why it has none. Triton's passes and ptxas run without the GIL."""
    triton_key()  # hashes all of Triton once, here, and not in every thread
    # Triton's front end changes the warning filters, and on several threads may not put them back.
    with targeting(target) as driver, warnings.catch_warnings():
        pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)), "regsim", driver.join)
        try:
            pending: list[Any] = []
            for config in configs:
                try:  # the user's hooks and heuristics run on the user's thread, in order
                    pending.append(pool.submit(build_call, bind(kernel, values, config, target), target))
                except Exception as problem:  # noqa: BLE001
                    pending.append(problem)
            return [it if isinstance(it, Exception) else it.exception() or it.result() for it in pending]
        finally:
            pool.shutdown(cancel_futures=True)


def describe(problem: BaseException) -> str:
    """Triton wraps an error once for each function that it was in; the innermost says what is wrong."""
    if isinstance(problem, Error):
        return str(problem)
    while problem.__cause__:
        problem = problem.__cause__
    words = getattr(problem, "error_message", None) or str(problem)
    return f"{type(problem).__name__}: {words.strip()}".removesuffix(": ")


def build_one(kernel: Any, values: dict[str, Any], config: triton.Config | None, target: GPUTarget) -> Build:
    (build,) = build_all(kernel, values, [config], target, jobs=1)
    if isinstance(build, Build):
        return build
    if isinstance(build, Error):
        raise build
    raise Error(f"Triton cannot compile the kernel: {describe(build)}") from build


def compile(
    kernel: Any,
    /,
    args: Sequence[Any] = (),
    *,
    gpu: str | os.PathLike[str] = "h100",
    config: triton.Config | None = None,
    **keywords: Any,
) -> CompiledKernel:
    """What `kernel[grid](*args, **keywords)` would compile on that GPU. It needs no GPU or driver.

    A pointer may be a PyTorch tensor on any device (meta too), a NumPy array or text such as "buf:f16:4096".
    """
    return build_one(kernel, name_arguments(kernel, args, keywords), config, target_of({"gpu": gpu})).kernel

"""Kernel Tuner with regsim as its measurement, so that its search strategies run with no GPU."""

import contextlib
import hashlib
import importlib.util
import inspect
import os
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import kernel_tuner
from kernel_tuner import core, util
from kernel_tuner.runners import sequential
from kernel_tuner.runners.runner import Runner
from kernel_tuner.utils.nvcuda import find_cuda_home

from . import _api, _nvrtc
from ._calls import announce, run_batch
from ._errors import Error
from ._job import Code, Job
from ._library import version
from ._options import joined, spell
from ._results import Sweep

__all__ = ["tune_kernel"]

_BATCH_SIZE = 16  # nvdisasm starts once for each batch, and a time limit is checked between them
_NEEDING_A_GPU = ("observers", "texmem_args", "simulation_mode", "parallel")
_MOVING_NO_TIME = ("gpu", "set", "jobs", "progress", "no_cache")  # the first two show in the values
_swapping_runners = threading.Lock()

Params = Mapping[str, Any]


def _measurement(sweep: Sweep, params: Params) -> dict[str, Any]:
    """As on a GPU, a configuration that asks for too much is skipped, and any other fault ends the tuning."""
    variant = sweep.variants[0] if sweep.variants else None
    problem = sweep.error or (variant and variant.reason) or ""
    if variant and variant.status == "cannot-launch":
        return {"__error__": util.RuntimeFailedConfig()}
    if "too much shared data" in problem:
        return {"__error__": util.CompilationFailedConfig()}
    if not (variant and variant.time_us and variant.time_low_us and variant.time_high_us):
        raise Error(f"{util.get_config_string(params)}: {problem}")
    return {
        "time": variant.time_us / 1000,
        "times": [variant.time_us / 1000],
        "time_low": variant.time_low_us / 1000,
        "time_high": variant.time_high_us / 1000,
        "num_regs": variant.regs,
        "spill_store_bytes": variant.spill_store_bytes,
        "blocks_per_sm": variant.blocks_per_sm,
        "bottleneck": variant.bottleneck,
        "assumptions": [assumption.kind for assumption in variant.assumptions],
    }


class _Device:
    """Stands in for Kernel Tuner's DeviceInterface."""

    def __init__(self, source: Any, kernel_options: Any, flags: list[str], options: dict[str, Any]) -> None:
        if source.lang not in ("CUDA", "NVCUDA", "CUPY", "PYCUDA"):
            raise Error(f"regsim times CUDA kernels, not {source.lang}")
        self._source, self._kernel_options, self._flags, self._options = (
            source,
            kernel_options,
            flags,
            options,
        )
        self._predicted: dict[str, dict[str, Any]] = {}
        self._announced: set[str] = set()
        model = _api.gpu(options.get("gpu", "h100"), set=options.get("set"))
        self._uses_nvcc = source.lang == "PYCUDA" or not _has_cuda_bindings()
        # Kernel Tuner refuses a cache file of another device, so the name covers all that moves a time.
        others = {name: options[name] for name in sorted(options) if name not in _MOVING_NO_TIME}
        facts = sorted(model.values.items()), list(spell(others)), source.lang, self._uses_nvcc, version()
        self.name = f"regsim's model of {model.name} ({hashlib.sha256(repr(facts).encode()).hexdigest()[:8]})"
        self.max_threads = 1024
        self.dev = self  # create_kernel_instance looks there for max_threads

    def get_environment(self) -> dict[str, Any]:
        return {"device_name": self.name, "iterations": 1, "compiler_options": self._flags}

    def _job_for(self, instance: Any) -> Job:
        """Compiles as the backend would that Kernel Tuner takes for this language."""
        asked, source = self._kernel_options, instance.kernel_string
        options = {
            **self._options,
            "kernel": instance.name,
            "label": util.get_instance_string(instance.params),
            "grid": instance.grid,
            "block": instance.threads,
            "args": instance.arguments,
            "variables": asked.cmem_args,
            "smem": asked.smem_args and util.get_smem_args(asked.smem_args, instance.params)["size"],
        }
        if self._source.lang == "CUPY":
            import cupy

            return _api._job_for(
                cupy.RawModule(code=source, options=tuple(self._flags), name_expressions=[instance.name]),
                options,
            )
        if self._uses_nvcc:
            return Job(Code(source, f"{instance.name}.cu"), joined({"nvcc_flag": self._flags}, options))
        home = find_cuda_home()
        flags = [*self._flags, *([f"-I{home}/include"] if home else [])]
        return _nvrtc.job_from_source(source, flags, options, is_expression=True)

    def predict(self, configurations: list[Params]) -> None:
        started = time.perf_counter()
        instances = []
        try:
            for params in configurations:
                made = core.DeviceInterface.create_kernel_instance(
                    self, self._source, self._kernel_options, params, False
                )
                if isinstance(made, util.ErrorConfig):
                    self._predicted[repr(params)] = {"__error__": made}
                else:
                    instances.append(made)
            if not instances:
                return
            jobs = self._options.get("jobs") or len(os.sched_getaffinity(0))
            with ThreadPoolExecutor(jobs) as pool:
                batch = list(pool.map(self._job_for, instances))
            study = run_batch(
                batch,
                {
                    "variants": "default",
                    "no_advice": True,
                    "jobs": jobs,
                    "progress": self._options.get("progress"),
                },
            )
        finally:
            for instance in instances:
                instance.delete_temp_files()
        each_ms = 1000 * (time.perf_counter() - started) / len(instances)
        for instance, sweep in zip(instances, study.sweeps, strict=True):
            self._predicted[repr(instance.params)] = {
                **_measurement(sweep, instance.params),
                "benchmark_time": each_ms,
            }
        announce(text for text in study.warnings if text not in self._announced)
        self._announced.update(study.warnings)

    def compile_and_benchmark(
        self, _source: Any, _arguments: Any, params: Params, *_options: Any
    ) -> dict[str, Any]:
        if repr(params) not in self._predicted:
            self.predict([params])
        return {
            "compile_time": 0,
            "verification_time": 0,
            "benchmark_time": 0,
            **self._predicted[repr(params)],
        }

    def has(self, params: Params) -> bool:
        return repr(params) in self._predicted


def _has_cuda_bindings() -> bool:
    return bool(importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings"))


class _BatchRunner(sequential.SequentialRunner):  # type: ignore[misc]
    """Predicts configurations in batches, then lets the ordinary runner take them one by one."""

    def __init__(
        self, source: Any, kernel_options: Any, device_options: Any, options: dict[str, Any]
    ) -> None:
        Runner.__init__(self)
        self.dev = _Device(source, kernel_options, list(device_options.compiler_options or ()), options)
        self.kernel_source, self.kernel_options, self.gpu_args = source, kernel_options, None
        self.units, self.quiet = {"time": "ms"}, device_options.quiet
        self.warmed_up, self.simulation_mode = True, False
        if not self.quiet:
            print(f"Using: {self.dev.name}")

    def run(self, parameter_space: Any, tuning_options: Any) -> list[Any]:
        elements, results = list(parameter_space), []
        for first in range(0, len(elements), _BATCH_SIZE):
            batch = elements[first : first + _BATCH_SIZE]
            budget = tuning_options.budget
            allowed = 0 if budget.is_done() else min(budget.get_evaluations_remaining(), len(batch))
            wanted = [
                dict(zip(tuning_options.tune_params, element, strict=True))
                for element in batch[: int(allowed)]
                if ",".join(map(str, element)) not in tuning_options.cache
            ]
            self.dev.predict([params for params in wanted if not self.dev.has(params)])
            results += super().run(batch, tuning_options)
        return results


def tune_kernel(*arguments: Any, **keywords: Any) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """`kernel_tuner.tune_kernel`, with predicted times. Keywords that it lacks, such as `gpu`, are regsim's."""
    signature = inspect.signature(kernel_tuner.tune_kernel)
    options = {name: keywords.pop(name) for name in list(keywords) if name not in signature.parameters}
    given = signature.bind(*arguments, **keywords).arguments
    for name in _NEEDING_A_GPU:
        if given.get(name):
            raise Error(f"{name} cannot be used with predicted times")
    if given.get("answer") is not None or given.get("verify"):
        announce(["no kernel is run, so no output is checked against the answer"])

    # tune_kernel takes no runner, so its own is swapped for just as long as it takes to be asked for.
    with contextlib.ExitStack() as swap:

        def make_runner(source: Any, kernel_options: Any, device_options: Any, *_rest: Any) -> _BatchRunner:
            swap.close()
            return _BatchRunner(source, kernel_options, device_options, options)

        swap.enter_context(_swapping_runners)
        swap.enter_context(mock.patch.object(sequential, "SequentialRunner", make_runner))
        results, environment = kernel_tuner.tune_kernel(**{**given, "parallel": False})
    return results, environment

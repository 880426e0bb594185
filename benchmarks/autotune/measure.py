#!/usr/bin/env python3
"""Autotunes each family of kernels.py on a GPU in three ways, and saves every time. usage: measure.py OUT.json

plain     triton.autotune as it is
parallel  the same, after Triton's own AsyncCompileMode has compiled the configs on all cores
pruned    with regsim.triton.prune(top_k=3)

Each run is a new process with empty caches. The plain runs use one core each, so they go on side by side; they
take turns on the GPU, and the waits are not counted. The others have the machine to themselves.
"""

import contextlib
import json
import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import triton
import triton.testing
from kernels import FAMILIES, Family, Shape

import regsim
import regsim.triton

TOP_K = 3
DEVICE = "cuda"
CORES = len(os.sched_getaffinity(0))
gpu_turn: Any = contextlib.nullcontext()


@triton.jit  # type: ignore[untyped-decorator]
def nothing() -> None:
    pass


def start(folder: str, turn: Any) -> None:
    """Pays for what every program that uses Triton pays for once."""
    global gpu_turn
    gpu_turn = turn
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    os.environ["REGSIM_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    triton.testing.do_bench(lambda: nothing[(1,)](), warmup=1, rep=1)


def back_to_back_us(launch: Callable[[], None]) -> float:
    """As regsim defines a time: one launch of a series, with warm caches."""
    first, last = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda._sleep(3_000_000)  # so that all the launches are queued before the first starts
    launch()
    first.record()
    for _ in range(10):
        launch()
    last.record()
    last.synchronize()
    return float(first.elapsed_time(last)) * 100


class Recorder:
    """A do_bench that keeps what each config costs."""

    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []
        self.uncounted_s = 0.0

    def __call__(self, launch: Callable[[], None], quantiles: tuple[float, ...]) -> Any:
        row: dict[str, float] = {}
        self.rows.append(row)
        began = time.perf_counter()
        try:
            launch()
        finally:
            compiled = time.perf_counter()
            row["compile_s"] = compiled - began
        with gpu_turn:
            admitted = time.perf_counter()
            times = triton.testing.do_bench(launch, quantiles=quantiles)
            row |= {"bench_s": time.perf_counter() - admitted, "bench_us": times[0] * 1000}
            row["warm_us"] = back_to_back_us(launch)
        self.uncounted_s += time.perf_counter() - compiled - row["bench_s"]
        return times


def compile_in_parallel(family: Family, grid: Any, args: list[Any]) -> None:
    with ThreadPoolExecutor(CORES) as pool, triton.AsyncCompileMode(pool):
        for config in family.configs:
            if config.pre_hook:
                config.pre_hook(dict(zip(family.kernel.arg_names, args, strict=False)) | config.all_kwargs())
            family.kernel.warmup(*args, grid=grid, **config.all_kwargs())


def tune(name: str, way: str, shape: Shape) -> dict[str, Any]:
    family, recorder = FAMILIES[name], Recorder()
    grid, args = family.launch(shape, DEVICE)
    pruning = regsim.triton.prune(top_k=TOP_K) if way == "pruned" else None
    tuner = triton.autotune(family.configs, family.key, pruning, do_bench=recorder)(family.kernel)
    began = time.perf_counter()
    if way == "parallel":
        compile_in_parallel(family, grid, args)
    tuner[grid](*args)
    seconds = time.perf_counter() - began - recorder.uncounted_s
    timed = [family.configs.index(config) for config in tuner.configs_timings]
    rows = [{"config": index} | row for index, row in zip(timed, recorder.rows, strict=True)]
    return {"seconds": seconds, "chosen": family.configs.index(tuner.best_config), "timed": rows}


def regsim_seconds(name: str, shape: Shape) -> list[float]:
    """One call on one core for each config, which Triton has compiled already."""
    family = FAMILIES[name]
    grid, args = family.launch(shape, "meta")

    def seconds(config: triton.Config) -> float:
        began = time.perf_counter()
        with contextlib.suppress(regsim.Error):  # some configs cannot run
            regsim.predict(family.kernel, config=config, grid=grid, args=args, jobs=1)
        return time.perf_counter() - began

    with ThreadPoolExecutor(math.ceil(CORES / len(FAMILIES))) as pool:
        return list(pool.map(seconds, family.configs))


def tune_all(name: str, way: str) -> list[dict[str, Any]]:
    shapes = FAMILIES[name].shapes
    # After the first shape nothing is compiled, so the parallel way is the plain one.
    runs = [tune(name, way, shape) for shape in (shapes[:1] if way == "parallel" else shapes)]
    for run, shape in zip(runs, shapes if way == "plain" else [], strict=False):
        for row, seconds in zip(run["timed"], regsim_seconds(name, shape), strict=True):
            row["regsim_s"] = seconds
    return runs


def describe() -> dict[str, Any]:
    families = {
        name: {"configs": [config.all_kwargs() for config in family.configs], "shapes": family.shapes}
        for name, family in FAMILIES.items()
    }
    machine = {"gpu": torch.cuda.get_device_name(), "cores": CORES, "triton": triton.__version__}
    return {"version": 1, **machine, "top_k": TOP_K, "families": families}


def main(output: Path) -> None:
    context = multiprocessing.get_context("spawn")
    turn, record = context.Lock(), describe()

    def finish(name: str, way: str, future: Any) -> None:
        record["families"][name][way] = runs = future.result()
        print(name, way, *(f"{run['seconds']:.1f} s" for run in runs), flush=True)
        rounded = json.loads(json.dumps(record), parse_float=lambda text: float(f"{float(text):.4g}"))
        output.write_text(json.dumps(rounded).replace('{"config"', '\n{"config"') + "\n")

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        processes = {
            (name, way): stack.enter_context(ProcessPoolExecutor(1, context, start, (folder, turn)))
            for way in ("plain", "pruned", "parallel")
            for name in FAMILIES
        }
        for started in [process.submit(os.getpid) for process in processes.values()]:
            started.result()
        plain = {name: processes.pop((name, "plain")).submit(tune_all, name, "plain") for name in FAMILIES}
        for name, future in plain.items():
            finish(name, "plain", future)
        for (name, way), process in processes.items():
            finish(name, way, process.submit(tune_all, name, way))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

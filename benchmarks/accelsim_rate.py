"""The `trace` part of release.py: `regsim run --exact` on large Accel-Sim traces, parsing included.

The traces are made from bundled kernels, and compressed with xz. A rate is in millions of the trace's warp instructions
for each CPU second, and is the best of a few runs, in which the two programs take turns.
"""

import json
import resource
import subprocess
from pathlib import Path

REPEATS = 2
# Blocks, and trips of each loop.
TRACES = {
    "sphere_tracer": (528, 8),
    "matmul_tile": (132, 2),
    "lattice_boltzmann": (2112, 0),
    "graph_walk": (264, 128),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rate(program: Path, arguments: list[str]) -> float:
    before = children_seconds()
    command = [str(program), "run", *arguments, "--exact", "--no-cache", "--jobs", "1", "--json"]
    done = subprocess.run(command, check=True, capture_output=True)
    seconds = children_seconds() - before
    return float(json.loads(done.stdout)["variants"][0]["warp_insts"]) / seconds / 1e6


def compare(old: Path, new: Path, arguments: list[str]) -> str:
    rates = [(rate(old, arguments), rate(new, arguments)) for _ in range(REPEATS)]
    old_rate, new_rate = (max(column) for column in zip(*rates, strict=True))
    return f"{new_rate:.1f} ({new_rate / old_rate:.1f}x)"


def print_table(old: Path, build: Path, folder: Path) -> None:
    print("| Kernel | MB | Plain | xz | Plain, on one SM |\n|---|--:|--:|--:|--:|")
    trace = folder / "kernel-1.traceg"
    for kernel, (blocks, trips) in TRACES.items():
        writer = [str(build / "benchmark.accelsim_write"), f"workloads/{kernel}.cu", str(blocks), str(trips)]
        with trace.open("wb") as text:
            subprocess.run(writer, stdout=text, check=True)
        subprocess.run(["xz", "-1", "--keep", "--force", trace], check=True)
        forms = ([f"{trace}"], [f"{trace}.xz"], [f"{trace}", "--set", "chip.sms=1"])
        cells = [compare(old, build / "regsim", form) for form in forms]
        print(f"| `{kernel}` | {trace.stat().st_size / 1e6:.0f} | {' | '.join(cells)} |", flush=True)

#!/usr/bin/env python3
"""Times `regsim run --exact` on large Accel-Sim traces, parsing included, beside another build of regsim.

    cmake --build build --target regsim benchmark.accelsim_write && benchmarks/accelsim_rate.py OLD/regsim

The traces are made from bundled kernels, which needs the CUDA tools and xz. A rate is in millions of the trace's warp
instructions for each CPU second, and is the best of a few runs, in which the two programs take turns.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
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


def compare(old: Path, new: Path, arguments: list[str], repeats: int) -> str:
    rates = [(rate(old, arguments), rate(new, arguments)) for _ in range(repeats)]
    old_rate, new_rate = (max(column) for column in zip(*rates, strict=True))
    return f"{new_rate:.1f} ({new_rate / old_rate:.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("old", type=Path, help="the program to compare with")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with the new one")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    old, build = options.old.resolve(), options.build.resolve()
    print("| Kernel | MB | Plain | xz | Plain, on one SM |\n|---|--:|--:|--:|--:|")
    for kernel, (blocks, trips) in TRACES.items():
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder) / "kernel-1.traceg"
            writer = [
                str(build / "benchmark.accelsim_write"),
                f"workloads/{kernel}.cu",
                str(blocks),
                str(trips),
            ]
            with trace.open("wb") as text:
                subprocess.run(writer, cwd=ROOT, stdout=text, check=True)
            subprocess.run(["xz", "-1", "--keep", trace], check=True)
            forms = ([f"{trace}"], [f"{trace}.xz"], [f"{trace}", "--set", "chip.sms=1"])
            cells = [compare(old, build / "regsim", form, options.repeats) for form in forms]
            print(f"| `{kernel}` | {trace.stat().st_size / 1e6:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Sets regsim's CPU time beside that of release 0.1.0, which it builds from git's history.

Run it from the project's root, after a build. It needs the CUDA tools. Every run starts with an empty cache."""

import argparse
import ctypes
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import accelsim_rate

RELEASE = "83d631f"
BUILD = Path("build")

# A launch is a list of options, each a name and a value.
Launch = list[tuple[str, str]]


def as_flags(launch: Launch) -> list[str]:
    return [f"--{name}={value}" for name, value in launch]


def square_gemm(n: int, grid: str, *sizes: str, result: str) -> Launch:
    buffers = (f"buf:f16:{n * n}:rand", f"buf:f16:{n * n}:rand", f"buf:{result}:{n * n}:zeros")
    return [("grid", grid), *(("arg", argument) for argument in (*sizes, *buffers))]


# Besides the reference set: large tensor GEMMs, loops that branch on data, and many builds that are nearly as fast.
COSTLY_SWEEPS: dict[str, Launch] = {
    "half_mma": square_gemm(8192, "64,64", "i32:8192", "i32:8192", result="f32"),
    "hopper/gemm_cp_async": square_gemm(8192, "64,64", "i32:8192", "i32:8192", result="f16"),
    "photon_transport": [],
    "irregular/flag_pipeline": [],
    "irregular/tile_queue": [],
    "applications/basket_option": [],
    "applications/cone_backprojection": [],
    "applications/heart_cells": [],
}


@dataclass
class Cost:
    own: float
    tools: float
    output: bytes = b""

    @property
    def total(self) -> float:
        return self.own + self.tools


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(program: Path, *arguments: str | Path) -> Cost | None:
    """None if it fails, as the release does on what it cannot model."""
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            [program, *arguments, "--json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "REGSIM_CACHE_DIR": cache},
        ) as process,
    ):
        assert process.stdout
        output = process.stdout.read()
        # Until it is reaped, /proc still tells its own time from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    user, system, tools_user, tools_system = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields)
    return None if process.returncode else Cost(user + system, tools_user + tools_system, output)


def require(cost: Cost | None) -> Cost:
    if not cost:
        raise SystemExit("a run of regsim failed")
    return cost


def build_release() -> Path:
    folder = BUILD / f"release-{RELEASE}"
    if not (folder / "CMakeLists.txt").exists():
        folder.mkdir(exist_ok=True)
        run("git", "archive", RELEASE, "--output", folder / "source.tar")
        run("tar", "-xf", folder / "source.tar", "-C", folder)
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja")
    run("cmake", "--build", folder / "build", "--target", "regsim")
    return folder / "build/regsim"


def reference_kernels() -> list[str]:
    table = Path("workloads/README.md").read_text().partition("## Reference set")[2].partition("\n## ")[0]
    return re.findall(r"^\| \[(\w+)\]", table, re.MULTILINE)


def print_sweep(name: str, old: Cost | None, new: Cost) -> None:
    before = f"{old.tools:6.2f} {old.own:6.2f} {old.own / old.tools:5.2f}" if old else f"{'fails':>19}"
    print(f"{name:34}{before}   {new.tools:6.2f} {new.own:6.2f} {new.own / new.tools:5.2f}", flush=True)


def compare_sweeps(release: Path, sweeps: dict[str, Launch]) -> list[tuple[Cost | None, Cost]]:
    print(f"{'':34}{RELEASE:>19}   {'now':>19}\n{'':34}{'   '.join([' tools regsim ratio'] * 2)}")
    costs = []
    for name, launch in sweeps.items():
        arguments = ("sweep", f"workloads/{name}.cu", *as_flags(launch))
        costs.append(
            (measure(release, *arguments), require(measure(BUILD / "regsim", *arguments, "--screen")))
        )
        print_sweep(name, *costs[-1])
    print(f"regsim's own CPU is at most {max(new.own / new.tools for _, new in costs):.2f} of the tools'")
    return costs


def sweeps_part(release: Path, _: Path) -> None:
    costs = compare_sweeps(release, {name: [] for name in reference_kernels()})
    old, new = sum(require(old).total for old, _ in costs), sum(new.total for _, new in costs)
    print(f"the reference sweeps take {new:.1f} s, {new / old:.2f} of the release's {old:.1f} s")


def share_part(release: Path, _: Path) -> None:
    compare_sweeps(release, COSTLY_SWEEPS)


def build_configs(folder: Path) -> dict[Path, Launch]:
    ptx, size, configs = folder / "tiles.ptx", 4096, {}
    run("nvcc", "-arch=sm_90", "-ptx", "benchmarks/tiles.cu", "-o", ptx)
    for name in re.findall(r"\.entry (\w+)", ptx.read_text()):
        m, n, k, warps = map(int, name.split("_")[1:])
        cubin = folder / f"{name}.cubin"
        run("ptxas", "-arch=sm_90", f"--entry={name}", ptx, "-o", cubin)
        configs[cubin] = [
            *square_gemm(size, f"{size // n},{size // m}", f"i32:{size}", result="f32"),
            ("block", str(32 * warps)),
            ("smem", str(2 * (m + n) * (k + 8))),
            ("variants", "default"),
        ]
    return configs


def assemble_configs(sources: Path, folder: Path) -> dict[Path, Launch]:
    configs = {}
    for ptx in sorted(sources.glob("*.ptx")):
        text, cubin = ptx.read_text(), folder / f"{ptx.stem}.cubin"
        target = re.findall(r"^\.target (\w+)", text, re.MULTILINE)[0]
        subprocess.run(("ptxas", f"-arch={target}", ptx, "-o", cubin), check=True, capture_output=True)
        comment = re.findall(r"^// launch:(.*)", text, re.MULTILINE)[0]
        configs[cubin] = [*re.findall(r"--(\w+) (\S+)", comment), ("variants", "default")]
    return configs


def measure_batch(configs: dict[Path, Launch], cache: Path) -> Cost:
    """Only the library lets each cubin have its own launch."""
    os.environ["REGSIM_CACHE_DIR"] = str(cache)
    library = ctypes.CDLL(str((BUILD / "libregsim.so").resolve()))
    library.regsim_options_new.restype = library.regsim_batch.restype = ctypes.c_void_p
    library.regsim_result_error.restype = ctypes.c_char_p
    each = [ctypes.c_void_p(library.regsim_options_new()) for _ in configs]
    for options, (cubin, launch) in zip(each, configs.items(), strict=True):
        library.regsim_options_add_path(options, bytes(cubin))
        for name, value in launch:
            library.regsim_options_add(options, name.encode(), value.encode())
    before = os.times()
    result = library.regsim_batch(None, (ctypes.c_void_p * len(each))(*each), ctypes.c_size_t(len(each)))
    spent = [now - then for now, then in zip(os.times(), before, strict=True)]
    if error := library.regsim_result_error(ctypes.c_void_p(result)):
        raise SystemExit(error.decode())
    return Cost(spent[0] + spent[1], spent[2] + spent[3])


def compare_batch(release: Path, configs: dict[Path, Launch], folder: Path) -> None:
    costs = (measure(release, "sweep", cubin, *as_flags(launch)) for cubin, launch in configs.items())
    old = [cost.total for cost in costs if cost]
    new = measure_batch(configs, Path(tempfile.mkdtemp(dir=folder)))
    print(f"{len(configs)} built configs take {new.total / len(configs):.3f} s each in one batch")
    if old:
        print(f"the release can time {len(old)} of them, in {sum(old) / len(old):.3f} s each")


def batch_part(release: Path, folder: Path) -> None:
    compare_batch(release, build_configs(folder), folder)


def trace_part(release: Path, folder: Path) -> None:
    run("cmake", "--build", BUILD, "--target", "benchmark.accelsim_write")
    accelsim_rate.print_table(release, BUILD, folder)


def main() -> None:
    parts = {"sweeps": sweeps_part, "batch": batch_part, "trace": trace_part, "share": share_part}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all")
    parser.add_argument("--release", type=Path, help="the release's program, if it is built already")
    parser.add_argument(
        "--configs", type=Path, help="a folder of PTX with launch comments, for another batch"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    release = options.release or build_release()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts or parts:
            parts[part](release, Path(folder))
            print(flush=True)
        if options.configs:
            compare_batch(release, assemble_configs(options.configs, Path(folder)), Path(folder))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""What pruning saved and lost in a file from measure.py, and how today's regsim ranks the same configs.

It needs no GPU. `lost` is of the pruned run's own choice; the columns after it are from today's predictions.
"""

import argparse
import itertools
import json
import statistics
from pathlib import Path
from typing import Any

from kernels import FAMILIES

import regsim.triton

TOP_KS = (1, 3, 5)
COLUMNS = ["kernel", "shape", "plain", "parallel", "pruned", "lost", *(f"top {k}" for k in TOP_KS)]
COLUMNS += ["3 at random", "error"]


def predict(name: str, shape: list[int], family: dict[str, Any], gpu: str) -> list[float | None]:
    configs = FAMILIES[name].configs
    if [config.all_kwargs() for config in configs] != family["configs"]:
        raise SystemExit(f"the configs of {name} have changed since they were measured")
    grid, args = FAMILIES[name].launch(tuple(shape), "meta")
    ranking = regsim.triton.rank(FAMILIES[name].kernel, configs, grid=grid, args=args, gpu=gpu)
    times = {candidate.config: candidate.time_us for candidate in ranking}
    return [times[config] for config in configs]


def shape_cells(family: dict[str, Any], index: int, predicted: list[float | None]) -> list[str]:
    """Every loss is in do_bench's times from the plain run, against the best of all configs there."""
    rows = [row for row in family["plain"][index]["timed"] if "bench_us" in row]
    measured = {row["config"]: row["bench_us"] for row in rows}

    def loss(configs: Any) -> float:
        return float(min(measured[config] for config in configs) / min(measured.values()) - 1)

    judged = {config: time for config in measured if (time := predicted[config])}
    order, unjudged = sorted(judged, key=judged.__getitem__), list(measured.keys() - judged.keys())
    shares = [loss([family["pruned"][index]["chosen"]]), *(loss(order[:k] + unjudged) for k in TOP_KS)]
    shares.append(statistics.mean(map(loss, itertools.combinations(measured, 3))))
    shares.append(
        statistics.mean(
            abs(judged[row["config"]] / row["warm_us"] - 1) for row in rows if row["config"] in judged
        )
    )
    runs = [family[way][index : index + 1] for way in ("plain", "parallel", "pruned")]
    return [f"{run[0]['seconds']:.1f} s" if run else "" for run in runs] + [
        f"{share:.1%}" for share in shares
    ]


def print_configs(family: dict[str, Any], index: int, predicted: list[float | None]) -> None:
    for row in sorted(family["plain"][index]["timed"], key=lambda row: row.get("bench_us", 1e30)):
        if (time := predicted[row["config"]]) and "bench_us" in row:
            print(
                f"    {row['bench_us']:7.1f} us, {row['warm_us']:7.1f} warm, {time:7.1f} predicted "
                f"({time / row['warm_us'] - 1:+4.0%})  {family['configs'][row['config']]}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_name("h100.json"))
    parser.add_argument("--only", help="one family of kernels.py")
    parser.add_argument("--configs", action="store_true", help="list every config")
    options = parser.parse_args()
    record = json.loads(options.file.read_text())
    print(f"{record['gpu']}, {record['cores']} cores, Triton {record['triton']}\n")
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    costs: dict[str, list[float]] = {"compile_s": [], "bench_s": [], "regsim_s": []}
    for name, family in record["families"].items():
        for index, shape in enumerate(family["shapes"] if options.only in (None, name) else []):
            rows = family["plain"][index]["timed"]
            predicted = predict(name, shape, family, record["gpu"])
            cells = [name, " x ".join(map(str, shape[:3])), *shape_cells(family, index, predicted)]
            print("| " + " | ".join(cells) + " |", flush=True)
            if options.configs:
                print_configs(family, index, predicted)
            for cost, values in costs.items():
                values += [row[cost] for row in rows if cost in row and (cost != "compile_s" or not index)]
    print(
        "\nMean for a config:", ", ".join(f"{cost} {statistics.mean(it):.2f}" for cost, it in costs.items())
    )


if __name__ == "__main__":
    main()

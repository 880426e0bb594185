"""Orders a kernel's configs by their predicted times."""

import html
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from triton import Config
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from .._arguments import argument_list
from .._calls import announce, run_batch
from .._errors import Error
from .._job import Job
from .._results import Sweep, Variant
from ._binding import layers, name_arguments
from ._compiling import Build, build_all, describe
from ._jobs import job_of
from ._targets import target_of

Status = Literal["ok", "doubtful", "unknown", "cannot-run"]

LAUNCH_KEYWORDS = ("grid", "block", "smem", "cluster", "args")
# What Triton's autotuner passes over. Any other error ends a launch.
REFUSALS = (OutOfResources, CompileTimeAssertionFailure, PTXASError)
# The model's own error never makes a band reach so far above its time; an assumption with a doubt of 50% does.
DOUBTFUL_BAND = 1.45


@dataclass(frozen=True)
class Candidate:
    """A config that is "ok" or "doubtful" has a time. `reason` says why one is not "ok"."""

    config: Config
    status: Status
    reason: str | None = None
    time_us: float | None = None
    variant: Variant | None = None  # its registers, spills, occupancy, band and assumptions


@dataclass(frozen=True)
class Ranking:
    """The fastest first, and last those that have no time."""

    kernel: str
    candidates: tuple[Candidate, ...]
    warnings: tuple[str, ...]

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, place: int) -> Candidate:
        return self.candidates[place]

    @property
    def best(self) -> Config | None:
        return self[0].config if self[0].time_us is not None else None

    def shortlist(self, top_k: int) -> list[Config]:
        """What is worth timing on a GPU: the `top_k` fastest, and all that regsim cannot judge."""
        fastest = [candidate.config for candidate in self if candidate.status == "ok"][:top_k]
        return fastest + [
            candidate.config for candidate in self if candidate.status in ("doubtful", "unknown")
        ]

    def to_rows(self) -> list[dict[str, Any]]:
        fields = ("time_low_us", "time_high_us", "regs", "spill_store_bytes", "blocks_per_sm", "bottleneck")
        return [
            candidate.config.all_kwargs()
            | {"status": candidate.status, "time_us": candidate.time_us}
            | {name: getattr(candidate.variant, name, None) for name in fields}
            | {"reason": candidate.reason}
            for candidate in self
        ]

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_rows())

    def __str__(self) -> str:
        rows = [("config", "regs", "spill", "blocks/SM", "time", "bottleneck"), *map(cells_of, self)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), remark])
            for name, *figures, remark in rows
        ]
        return "\n".join([self.kernel, *lines, *(f"Caution: {text}" for text in self.warnings)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def config_text(config: Config) -> str:
    return " ".join(
        f"{name}={value}" for name, value in config.all_kwargs().items() if (name, value) != ("num_ctas", 1)
    )


def cells_of(candidate: Candidate) -> tuple[str, ...]:
    variant, time_us = candidate.variant, candidate.time_us
    figures = (variant.regs, variant.spill_store_bytes, variant.blocks_per_sm) if variant else (None,) * 3
    remark = (
        f"{candidate.status}: {candidate.reason}" if candidate.reason else getattr(variant, "bottleneck", "")
    )
    return (
        config_text(candidate.config),
        *("" if figure is None else str(figure) for figure in figures),
        "" if time_us is None else f"{time_us:,.1f} us",
        remark.partition("\n")[0],
    )


def candidate_of(config: Config, outcome: Sweep | BaseException) -> Candidate:
    if isinstance(outcome, BaseException):
        return Candidate(
            config, "cannot-run" if isinstance(outcome, REFUSALS) else "unknown", describe(outcome)
        )
    if not outcome.variants:
        return Candidate(config, "unknown", outcome.error)
    variant = outcome.variants[0]
    if variant.time_us is None or variant.time_high_us is None:
        status: Status = "cannot-run" if variant.status == "cannot-launch" else "unknown"
        return Candidate(config, status, variant.reason, None, variant)
    if variant.assumptions and variant.time_high_us > DOUBTFUL_BAND * variant.time_us:
        reason = "; ".join(assumption.text for assumption in variant.assumptions)
        return Candidate(config, "doubtful", reason, variant.time_us, variant)
    return Candidate(config, "ok", None, variant.time_us, variant)


def job_or_problem(build: Build | BaseException, grid: Any) -> Job | BaseException:
    try:
        return job_of(build, grid, {"variants": ["default"]}) if isinstance(build, Build) else build
    except Exception as problem:  # noqa: BLE001 (a grid is the user's code)
        return problem


def rank_for(
    target: GPUTarget,
    kernel: Any,
    configs: Sequence[Config],
    grid: Any,
    values: dict[str, Any],
    options: dict[str, Any],
) -> Ranking:
    """`options` are regsim's. It warns of nothing itself."""
    *_, function = layers(kernel)
    jobs = [
        job_or_problem(build, grid)
        for build in build_all(kernel, values, configs, target, options.get("jobs"))
    ]
    ready = [job for job in jobs if isinstance(job, Job)]
    study = run_batch(ready, options, reals=False) if ready else None
    sweeps = iter(study.sweeps if study else ())
    candidates = [
        candidate_of(config, next(sweeps) if isinstance(job, Job) else job)
        for config, job in zip(configs, jobs, strict=True)
    ]
    candidates.sort(key=lambda it: (it.time_us is None, it.status == "cannot-run", it.time_us or 0))
    return Ranking(function.__name__, tuple(candidates), study.warnings if study else ())


def rank(
    kernel: Any,
    /,
    configs: Iterable[Config] | None = None,
    *,
    grid: Any,
    args: Sequence[Any] = (),
    gpu: str | os.PathLike[str] = "h100",
    jobs: int | None = None,
    options: dict[str, Any] | None = None,
    **keywords: Any,
) -> Ranking:
    """Predicts `kernel[grid](*args, **keywords)` under each config, by default those of its autotuner.

    `options` are further keywords of `regsim.predict`, such as `set` and `progress`. It raises only when no
    config can be judged at all.
    """
    if configs is None:
        configs = next((layer.configs for layer in layers(kernel) if isinstance(layer, Autotuner)), ())
    configs = list(configs)
    if not configs or not all(isinstance(config, Config) for config in configs):
        raise Error("give a list of triton.Config, or a kernel that has @triton.autotune")
    values = name_arguments(kernel, argument_list(args), keywords)
    options = {"gpu": gpu, "jobs": jobs} | (options or {})
    if fixed := sorted(
        options.keys() & {"vary", "caps", "variant", "variants", "ptxas", "nvcc_flag", *LAUNCH_KEYWORDS}
    ):
        raise Error(
            f"rank times each config as Triton builds and launches it, so options cannot hold {fixed[0]}"
        )
    ranking = rank_for(target_of(options), kernel, configs, grid, values, options)
    if all(candidate.status == "unknown" for candidate in ranking):
        raise Error(f"no config of {ranking.kernel} can be timed: {ranking[0].reason}")
    announce(ranking.warnings)
    if unknown := [candidate for candidate in ranking if candidate.status == "unknown"]:
        announce(
            [f"{len(unknown)} of {len(ranking)} configs have no time and may be faster: {unknown[0].reason}"]
        )
    return ranking

"""The library's JSON as dataclasses. Fields have their JSON names, and `to_dict()` has the rest."""

from __future__ import annotations

import copy
import functools
import html
import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from ._errors import Error
from ._library import Format

Json = dict[str, Any]
_Record = TypeVar("_Record", bound="Record")


@dataclass(frozen=True)
class Record:
    _json: Json = field(repr=False)

    def to_dict(self) -> Json:
        """What the command prints with --json."""
        return copy.deepcopy(self._json)


_hints: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def _convert(hint: Any, value: Any) -> Any:
    if get_origin(hint) is tuple:
        return tuple(_convert(get_args(hint)[0], item) for item in value or ())
    if hint == Sweep | Program:
        hint = Program if "launches" in value else Sweep
    is_record = get_origin(hint) is None and issubclass(hint, Record)
    return build(hint, value) if is_record else value


def build(kind: type[_Record], data: Json, **given: Any) -> _Record:
    """A field that the JSON lacks is None, or empty if it is a tuple."""
    given = {"_json": data, "_reports": {}, **given}
    hints = _hints(kind).items()
    return kind(
        **{name: given[name] if name in given else _convert(hint, data.get(name)) for name, hint in hints}
    )


@dataclass(frozen=True)
class Result(Record):
    """What a call gives. `str()` of it is the command's text. A part of a larger result has no reports."""

    _reports: dict[Format, str] = field(repr=False, compare=False)
    warnings: tuple[str, ...]

    def _report(self, form: Format) -> str:
        if form not in self._reports:
            raise Error(f"this {type(self).__name__} has no {form.name} report")
        return self._reports[form]

    def __str__(self) -> str:
        return self._reports.get(Format.TEXT, repr(self)).rstrip("\n")

    def to_csv(self) -> str:
        return self._report(Format.CSV)

    def to_pandas(self) -> Any:
        """The rows of the command's CSV, as a `pandas.DataFrame`."""
        import pandas

        names = dict.fromkeys(("kernel", "symbol", "input", "code"), str)  # even "null" or "1e5"
        return pandas.read_csv(io.StringIO(self.to_csv()), dtype=names, keep_default_na=False, na_values=[""])

    def to_html(self) -> str:
        """The page of charts, which works offline."""
        return self._report(Format.HTML)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        if Format.HTML not in self._reports:
            return f"<pre>{html.escape(str(self))}</pre>"
        return (
            '<iframe title="regsim" sandbox="allow-scripts allow-downloads" '
            'style="width:100%;height:720px;border:0;resize:vertical" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True)
class Assumption(Record):
    kind: str
    text: str


@dataclass(frozen=True)
class Advice(Record):
    """A way to get the best variant, and whether building it that way gave the same code."""

    paste: str
    where: str
    statement: str | None
    check: str


@dataclass(frozen=True)
class Variant(Record):
    """One build. Unless `status` is "ok" it has no time, and `reason` says why."""

    name: str
    status: str
    reason: str | None
    time_us: float | None
    time_low_us: float | None
    time_high_us: float | None
    speedup: float | None
    regs: int | None
    stack_bytes: int | None
    spill_store_bytes: int | None
    spill_load_bytes: int | None
    smem_bytes: int | None
    blocks_per_sm: int | None
    warps_per_sm: int | None
    limiter: str | None
    bottleneck: str | None
    screened: bool | None  # its time is rough: only the start of each block was timed
    notes: tuple[str, ...]
    assumptions: tuple[Assumption, ...]


@dataclass(frozen=True)
class Prediction(Result, Variant):
    """One build that has a time. Its reports and `to_dict()` are those of a sweep of that build alone."""

    time_us: float
    time_low_us: float
    time_high_us: float
    regs: int
    kernel: str
    gpu: str


@dataclass(frozen=True)
class Sweep(Result):
    """The variants of one kernel under one launch. `best` is a variant's name: `sweep[name]` finds it."""

    kernel: str
    input: str
    gpu: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    best: str | None
    worth_changing: bool
    verdict: str
    why: str | None
    setting: dict[str, str] | None  # in a study
    error: str | None  # in a study, for an input that failed: most other fields are then None
    advice: tuple[Advice, ...]
    variants: tuple[Variant, ...]

    def __getitem__(self, name: str) -> Variant:
        by_name = {variant.name: variant for variant in self.variants}
        if name not in by_name:
            raise KeyError(f"{name!r} is none of the variants: {', '.join(by_name)}")
        return by_name[name]

    __iter__ = None  # or Python would count through __getitem__

    @property
    def recommended(self) -> str | None:
        """What to build: "default", unless `best` beats it by more than that can be wrong."""
        return self.best if self.worth_changing or not self.best else "default"


@dataclass(frozen=True)
class Study(Result):
    """A sweep for each input, or for each setting of `vary`. `fastest` is an index into `sweeps`."""

    axes: tuple[str, ...]
    fastest: int | None
    sweeps: tuple[Sweep, ...]
    ranking: tuple[int, ...]  # the indices of those that have a time, the fastest first


@dataclass(frozen=True)
class Launches(Sweep):
    """A recording's launches of one kernel and shape."""

    number: int
    count: int
    share: float
    total_us: float | None
    total_best_us: float | None
    measured_us: float | None
    reason: str | None


@dataclass(frozen=True)
class KernelTotal(Record):
    """A recording's launches of one kernel, in all its shapes. `numbers` are those of its `Launches`."""

    kernel: str
    symbol: str
    build: str | None
    numbers: tuple[int, ...]
    count: int
    share: float
    total_us: float | None
    total_best_us: float | None
    measured_us: float | None


@dataclass(frozen=True)
class Program(Result):
    """Every kernel of a recording, by its share of the time."""

    gpu: str
    total_us: float
    total_low_us: float
    total_high_us: float
    total_best_us: float
    total_measured_us: float | None
    verdict: str
    assumptions: tuple[Assumption, ...]
    kernels: tuple[KernelTotal, ...]
    launches: tuple[Launches, ...]


@dataclass(frozen=True)
class Diff(Result):
    slowdown_pct: float | None
    verdict: str
    cause: str | None
    a: Sweep | Program
    b: Sweep | Program


@dataclass(frozen=True)
class Finding(Record):
    kind: str
    text: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class AuditedKernel(Record):
    kernel: str
    input: str
    regs: int
    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    smem_bytes: int
    blocks_per_sm: int | None
    limiter: str | None
    next_step: dict[str, int] | None
    findings: tuple[Finding, ...]
    assumptions: tuple[Assumption, ...]


@dataclass(frozen=True)
class Audit(Result):
    """The worst kernel first."""

    kernels: tuple[AuditedKernel, ...]

    def to_sarif(self) -> str:
        return self._report(Format.SARIF)

    def to_baseline(self) -> str:
        """The text of the file that a later audit's `baseline` names."""
        return self._report(Format.BASELINE)


@dataclass(frozen=True)
class Kernel(Record):
    """`launch` is a line to fill in."""

    name: str
    symbol: str
    regs: int
    stack_bytes: int
    spill_store_bytes: int
    spill_load_bytes: int
    smem_bytes: int
    parameters: tuple[dict[str, Any], ...]
    launch: str


@dataclass(frozen=True)
class Kernels(Result):
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Occupancy(Result):
    blocks_per_sm: int
    warps_per_sm: int
    limiter: str
    reason: str | None


@dataclass(frozen=True)
class Gpu(Result):
    """`str()` of one that `regsim.gpu` gave is a model file."""

    name: str
    description: str
    validated: bool
    values: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Gpus(Result):
    gpus: tuple[Gpu, ...]

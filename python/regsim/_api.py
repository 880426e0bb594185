"""The public calls. Their keywords are the command's flags, with _ for -."""

import collections
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

from ._calls import announce, ask, check, run_batch, run_call
from ._errors import Error
from ._job import Code, Job
from ._library import Format
from ._options import items_of, spell
from ._results import Audit, Diff, Gpu, Gpus, Kernels, Occupancy, Prediction, Study, Sweep, build

Shape = int | Sequence[int] | str
Grid = Shape | Callable[[dict[str, Any]], Sequence[int]]  # a function only for Triton

# The module that has a `job_for` for the kernels of each package.
_ADAPTERS = {"triton": ".triton", "numba": "._numba", "numba_cuda": "._numba", "cupy": "._cupy"}
# These belong to a whole call, and not to one of its inputs.
_COMMON_OPTIONS = ("progress", "jobs", "width", "colour", "unicode", "details", "no_cache")


def _has_own_options(source: object) -> bool:
    return isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], Mapping)


def _is_several(source: object) -> bool:
    is_file = hasattr(source, "read")
    return isinstance(source, list | tuple | Iterator) and not _has_own_options(source) and not is_file


def _job_for(source: Any, options: Mapping[str, Any]) -> Job:
    given = {name: value for name, value in options.items() if value is not None}
    if _has_own_options(source):
        return _job_for(source[0], {**given, **source[1]})
    if isinstance(source, str) and ("\n" in source or "__global__ " in source):
        return Job(Code(source), given)
    if isinstance(source, bytes | bytearray | memoryview):
        return Job(Code(bytes(source)), given)
    if isinstance(source, str | os.PathLike) and b"\0" in os.fsencode(source):
        raise Error("a path holds no NUL character: pass machine code as bytes")
    if isinstance(source, str | os.PathLike | Code):
        return Job(source, given)
    for kind in type(source).__mro__:
        if adapter := _ADAPTERS.get(kind.__module__.partition(".")[0]):
            job: Job = importlib.import_module(adapter, __package__).job_for(source, given)
            return job
    raise Error(
        f"a {type(source).__name__} is no input: give a path, source text, bytes, "
        "or a kernel of Triton, Numba or CuPy with no [grid] after it"
    )


def _reusable(options: Mapping[str, Any]) -> dict[str, Any]:
    """A generator would be spent on the first input."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}


def _for_display(options: Mapping[str, Any]) -> dict[str, Any]:
    """A notebook shows the page, which is better with its listings and timelines."""
    return {"details": "ipykernel" in sys.modules, **options}


def _name_of(job: Job) -> str:
    return job.input.name if isinstance(job.input, Code) else os.fsdecode(job.input)


def _batch_of(sources: list[Any], options: Mapping[str, Any]) -> list[Job]:
    """Inputs of one name are labelled with their places in the list, and their own options that are short."""
    if not sources:
        raise Error("the list of sources is empty")
    jobs = [_job_for(source, options) for source in sources]
    names = collections.Counter(map(_name_of, jobs))
    for place, (source, job) in enumerate(zip(sources, jobs, strict=True)):
        if names[_name_of(job)] > 1:
            own = source[1] if _has_own_options(source) else {}
            words = [f"{name}={value}" for name, value in own.items() if isinstance(value, int | float | str)]
            job.options.setdefault("label", " ".join([f"{_name_of(job)}[{place}]", *words]))
    return jobs


@overload
def sweep(source: list[Any] | Iterator[Any], /, **options: Any) -> Study: ...
@overload
def sweep(source: object, /, *, vary: Mapping[str, Iterable[Any]], **options: Any) -> Study: ...
@overload
def sweep(
    source: object,
    /,
    *,
    grid: Grid | None = ...,
    block: Shape | None = ...,
    args: Sequence[Any] | None = ...,
    caps: Iterable[int] | str | None = ...,
    gpu: str | os.PathLike[str] | None = ...,
    **options: Any,
) -> Sweep: ...
def sweep(source: Any, /, **options: Any) -> Any:
    """Compares the variants of a kernel, such as its builds under each of `caps`.

    `source` is a path, source text, bytes, or a kernel of Triton, Numba or CuPy. `args` has a number, array,
    tensor or --arg text for each parameter. The result is a Study for a list of sources, in which an item may
    be `(source, {its own options})`, for `vary` and for several GPUs; and a Program for a whole recording.
    """
    if not _is_several(source):
        job = _job_for(source, options)
        return run_call("sweep", [job.input], _for_display(job.options), Sweep)
    options = _reusable(options)
    common = {name: options.pop(name) for name in _COMMON_OPTIONS if name in options}
    study = run_batch(_batch_of(list(source), options), common, needs_one=True)
    failures = [f"{each.input} is left out: {each.error}" for each in study.sweeps if each.error]
    announce([*study.warnings, *failures])
    return study


def _prediction(result: Sweep) -> Prediction:
    if not isinstance(result, Sweep):
        raise Error("that is several launches or GPUs: choose one, or use regsim.sweep", result)
    variant = result.variants[0]
    if variant.time_us is None:
        raise Error(f"{result.kernel} has no time as {variant.name}: {variant.reason}", result)
    return build(
        Prediction,
        variant._json,
        _json=result._json,
        _reports=result._reports,
        warnings=result.warnings,
        kernel=result.kernel,
        gpu=result.gpu,
    )


def predict(
    source: object,
    /,
    *,
    grid: Grid | None = None,
    block: Shape | None = None,
    args: Sequence[Any] | None = None,
    variant: str = "default",
    **options: Any,
) -> Prediction:
    """The time of one build. One that cannot be built or launched raises Error."""
    if "caps" in options or "variants" in options:
        raise Error("predict times one build, such as variant='cap=64': regsim.sweep compares several")
    launch = {"grid": grid, "block": block, "args": args, "variants": [variant], "no_advice": True}
    job = _job_for(source, {**options, **launch})
    return _prediction(run_call("sweep", [job.input], _for_display(job.options), Sweep))


def run(source: object, /, **options: Any) -> Prediction:
    """As `predict`, and its reports explain the time in depth."""
    job = _job_for(source, options)
    return _prediction(run_call("run", [job.input], _for_display(job.options), Sweep))


def _outline(job: Job) -> dict[str, list[str | None]]:
    """What the library would be told of each keyword."""
    keywords = {**job.options, "progress": None}
    outline: dict[str, list[str | None]] = {}
    if "args" in keywords or "variables" in keywords:
        from ._arguments import Identities, argument_texts

        outline["args"] = [
            *argument_texts(keywords.pop("args", None), keywords.pop("variables", None), Identities())
        ]
    return outline | {name: [text for _, text in spell({name: value})] for name, value in keywords.items()}


def _shared_options(a: Job, b: Job) -> dict[str, Any]:
    """A diff has one set of options, but each side may bring some of its own."""
    shared = dict(a.options)
    unlike = {name for name in {*a.options, *b.options} if a.options.get(name) is not b.options.get(name)}
    if "include" in unlike:
        shared["include"] = [path for job in (a, b) for path in items_of(job.options.get("include") or ())]
    if isinstance(a.input, Code) and isinstance(b.input, Code) and a.input.data != b.input.data:
        if a.options.get("kernel") != b.options.get("kernel"):
            shared.pop("kernel", None)  # the library takes each input's only kernel
        unlike.discard("kernel")
    first, second = (
        _outline(Job(job.input, {name: job.options.get(name) for name in unlike - {"include"}}))
        for job in (a, b)
    )
    if differing := sorted(name for name in first if first[name] != second[name]):
        raise Error(
            f"a diff has one launch, and these kernels differ in {differing[0]}: use regsim.sweep([a, b])"
        )
    return shared


def diff(a: object, b: object = None, /, **options: Any) -> Diff:
    """Compares two sources under one launch, or one source under two values of `variant`, `gpu` or `toolkit`."""
    options = _reusable(options)
    jobs = [_job_for(source, options) for source in (a, b) if source is not None]
    if not jobs:
        raise Error("diff needs an input")
    inputs = [job.input for job in jobs]
    return run_call("diff", inputs, _for_display(_shared_options(jobs[0], jobs[-1])), Diff)


def trace(source: object, /, **options: Any) -> str:
    """The text of a kernel's trace, which is an input that needs no tools."""
    job = _job_for(source, options)
    answer = ask("trace", [([job.input], job.options)])
    check(answer, None)
    return answer.reports[Format.TEXT]


def kernels(source: str | bytes | os.PathLike[str] | Code, /, **options: Any) -> Kernels:
    """Lists the kernels of a file, with their resources and parameters."""
    job = _job_for(source, options)
    return run_call("kernels", [job.input], job.options, Kernels)


def audit(*sources: Any, **options: Any) -> Audit:
    """Ranks the kernels of files and folders by what is worth a look. It needs no launch."""
    each = [item for source in sources for item in (source if _is_several(source) else [source])]
    if not all(isinstance(source, str | bytes | os.PathLike | Code) for source in each):
        raise Error("an audit takes paths, source text or bytes, under one set of options")
    jobs = [_job_for(source, {}) for source in each]
    return run_call("audit", [job.input for job in jobs], options, Audit)


def occupancy(*, regs: int, block: Shape, **options: Any) -> Occupancy:
    """Works out how many blocks fit on an SM."""
    return run_call("occupancy", [], {"regs": regs, "block": block, **options}, Occupancy)


def gpu(name: str | os.PathLike[str], /, **options: Any) -> Gpu:
    """One model: of a card, an architecture or a file."""
    return run_call("gpus", [], {"gpu": name, **options}, Gpu)


def gpus() -> Gpus:
    """The bundled models."""
    return run_call("gpus", [], {}, Gpus)

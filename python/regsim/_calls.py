"""From jobs to results: spells the options, makes the call, and raises what went wrong."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ._errors import CheckFailedError, Error, MissingToolError, PredictionWarning
from ._job import Input, Job
from ._library import Answer, Format, Question, Status, call
from ._options import spell
from ._results import Program, Result, Study, Sweep, build

_Result = TypeVar("_Result", bound=Result)
_ERRORS = {Status.CHECK_FAILED: CheckFailedError, Status.MISSING_TOOL: MissingToolError}


def announce(texts: Iterable[str]) -> None:
    """Warns at the nearest line outside this package."""
    package, frame, level = os.path.dirname(__file__) + os.sep, sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for text in texts:
        warnings.warn(text, PredictionWarning, stacklevel=level)


def ask(name: str, asked: Sequence[tuple[Sequence[Input], Mapping[str, Any]]], reals: bool = True) -> Answer:
    """`asked` is the inputs and the keywords; a batch has them again for each of its jobs."""
    with contextlib.ExitStack() as stack:
        questions, contents = [], None
        for inputs, given in asked:
            keywords = {**given, "progress": None}
            args, variables = keywords.pop("args", None), keywords.pop("variables", None)
            if args is not None or variables:
                from ._arguments import Contents, argument_texts  # the command starts faster without NumPy

                contents = contents or stack.enter_context(Contents(reals))
                keywords["arg"] = argument_texts(args, variables, contents)
            questions.append(Question(inputs, list(spell(keywords))))
        return call(name, questions, asked[0][1].get("progress"))


def result_of(answer: Answer, kind: type[_Result]) -> _Result | None:
    if Format.JSON not in answer.reports:
        return None
    data = json.loads(answer.reports[Format.JSON])
    shape: Any = kind
    if kind is Sweep:
        shape = Study if "sweeps" in data else Program if "launches" in data else Sweep
    result: _Result = build(shape, data, _reports=answer.reports)
    return result


def check(answer: Answer, result: Result | None) -> None:
    """Warns of the answer's warnings, and raises its error."""
    announce(answer.warnings)
    if answer.status == Status.OUT_OF_MEMORY:
        raise MemoryError("regsim ran out of memory: try jobs=1")
    if answer.status != Status.OK:
        raise _ERRORS.get(answer.status, Error)(answer.error, result)


def run_call(name: str, inputs: Sequence[Input], options: Mapping[str, Any], kind: type[_Result]) -> _Result:
    answer = ask(name, [(inputs, options)])
    result = result_of(answer, kind)
    check(answer, result)
    assert result is not None
    return result


def run_batch(jobs: Sequence[Job], common: Mapping[str, Any], *, reals: bool = True) -> Study:
    """A job that fails has an `error`, and loses no other. The caller announces the warnings."""
    answer = ask("batch", [([], common), *(([job.input], job.options) for job in jobs)], reals)
    study = result_of(answer, Study)
    if study is None:
        check(answer, None)
    assert study is not None
    return study


def architecture_for(options: Mapping[str, Any]) -> int:
    """90 for sm_90: what another compiler has to compile for, given these keywords."""
    varied = options.get("vary")
    names = varied.get("gpu") if isinstance(varied, Mapping) else None
    spelt = [value or "" for _, value in spell({"gpu": names or options.get("gpu") or "h100"})]
    found = set()
    for name in ",".join(spelt).split(","):
        answer = ask("gpus", [([], {"gpu": name, "set": options.get("set")})])
        if answer.status != Status.OK:
            check(answer, None)
        found.add(int(json.loads(answer.reports[Format.JSON])["values"]["chip.arch"]))
    return min(found)  # PTX runs on later GPUs too

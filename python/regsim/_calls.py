"""From jobs to results: spells the options, makes the call, and raises what went wrong."""

import contextlib
import dataclasses
import json
import os
import re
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
    progress = asked[0][1].get("progress")
    if progress is not None and not callable(progress):
        raise Error(f"progress is a function of (stage, done, total), not {progress!r}")
    with contextlib.ExitStack() as stack:
        questions, contents = [], None
        for inputs, given in asked:
            keywords = {**given, "progress": None}
            args, variables = keywords.pop("args", None), keywords.pop("variables", None)
            if args is not None or variables:
                from ._arguments import Contents, argument_texts  # the command starts faster without NumPy

                contents = contents or stack.enter_context(Contents(reals))
                if keywords.get("arg") is not None:
                    raise Error("give args=, which takes the text of --arg too, and not arg= beside it")
                keywords["arg"] = argument_texts(args, variables, contents)
            questions.append(Question(inputs, list(spell(keywords))))
        answer = call(name, questions, progress, stack.pop_all())
    notes = contents.notes(answer.warnings) if contents else ()
    return dataclasses.replace(answer, error=_as_keywords(answer.error), notes=notes)


def _as_keywords(error: str) -> str:
    unknown = re.fullmatch(r"[\w ]+ has no option ('.*)", error)
    return f"this call has no keyword {unknown[1].replace('-', '_')}" if unknown else error


def result_of(answer: Answer, kind: type[_Result]) -> _Result | None:
    if Format.JSON not in answer.reports:
        return None
    data = json.loads(answer.reports[Format.JSON])
    shape: Any = kind
    if kind is Sweep:
        shape = Study if "sweeps" in data else Program if "launches" in data else Sweep
    warned = (*data.get("warnings", ()), *answer.notes)
    result: _Result = build(shape, data, _reports=answer.reports, warnings=warned)
    return result


def check(answer: Answer, result: Result | None) -> None:
    """Warns of the answer's warnings, and raises its error."""
    announce(answer.warnings + answer.notes)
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


def run_batch(
    jobs: Sequence[Job], common: Mapping[str, Any], *, reals: bool = True, needs_one: bool = False
) -> Study:
    """A job that fails has an `error`, and loses no other. The caller announces the warnings."""
    answer = ask("batch", [([], common), *(([job.input], job.options) for job in jobs)], reals)
    study = result_of(answer, Study)
    if study is None or (needs_one and all(sweep.error for sweep in study.sweeps)):
        check(answer, study)
    assert study is not None
    return study

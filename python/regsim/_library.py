"""Calls libregsim. ctypes releases the GIL for each call."""

import contextlib
import ctypes
import enum
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from ._files import built_file, input_path, tool_path
from ._job import Code, Input

Progress = Callable[[str, int, int], object]
Option = tuple[str, str | None]


class Status(enum.IntEnum):
    OK = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    MISSING_TOOL = 3
    CANCELLED = 4
    OUT_OF_MEMORY = 5


class Format(enum.IntEnum):
    TEXT = 0
    JSON = 1
    CSV = 2
    HTML = 3
    SARIF = 4
    BASELINE = 5


@dataclass(frozen=True)
class Question:
    inputs: Sequence[Input]
    options: Sequence[Option]


@dataclass(frozen=True)
class Answer:
    status: Status
    error: str
    warnings: tuple[str, ...]
    reports: dict[Format, str]
    notes: tuple[str, ...] = ()  # the package's own warnings


_PROGRESS_CALLBACK = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_size_t, c_size_t)
_CALLS = ("sweep", "run", "diff", "kernels", "audit", "occupancy", "trace", "gpus")
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result first
    "version": (c_char_p,),
    "set_tool_path": (None, c_char_p),
    "options_new": (c_void_p,),
    "options_free": (None, c_void_p),
    "options_add": (None, c_void_p, c_char_p, c_char_p),
    "options_add_path": (None, c_void_p, c_char_p),
    "options_add_bytes": (None, c_void_p, c_char_p, c_char_p, c_size_t),
    "options_on_progress": (None, c_void_p, _PROGRESS_CALLBACK, c_void_p),
    "options_on_cancel": (None, c_void_p, c_void_p, c_void_p),
    **dict.fromkeys(_CALLS, (c_void_p, c_void_p)),
    "batch": (c_void_p, c_void_p, c_void_p, c_size_t),
    "result_free": (None, c_void_p),
    "result_status": (c_int, c_void_p),
    "result_error": (c_char_p, c_void_p),
    "result_warning": (c_char_p, c_void_p, c_size_t),
    "result_report": (c_void_p, c_void_p, c_int),
    "report_free": (None, c_void_p),
}


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(built_file("lib", "libregsim.so")))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, f"regsim_{name}")
        function.restype, function.argtypes = result, parameters
    return library


_c = _load()
_TOOL_PATH = os.fsencode(tool_path())  # the library keeps the pointer
_c.regsim_set_tool_path(_TOOL_PATH)

# The cancel callback is asked a hundred times a second. C's atoi, on a string that turns to "1", needs no GIL.
_ATOI = ctypes.CDLL(None).atoi


def _decode(text: bytes) -> str:
    """The number of the file that held an array means nothing after the call."""
    return re.sub(r"(?<=:file=)/proc/self/fd/\d+", "ARRAY", text.decode(errors="replace"))


def version() -> str:
    return _decode(_c.regsim_version())


@contextlib.contextmanager
def _options_for(question: Question) -> Iterator[int]:
    options = _c.regsim_options_new()
    try:
        for given in question.inputs:
            if isinstance(given, Code):
                data = given.data.encode() if isinstance(given.data, str) else bytes(given.data)
                _c.regsim_options_add_bytes(options, os.fsencode(given.name), data, len(data))
            else:
                _c.regsim_options_add_path(options, os.fsencode(input_path(given)))
        for name, value in question.options:
            _c.regsim_options_add(options, name.encode(), None if value is None else os.fsencode(value))
        yield options
    finally:
        _c.regsim_options_free(options)


def _take_answer(result: int | None) -> Answer:
    try:
        warnings: list[str] = []
        while warning := _c.regsim_result_warning(result, len(warnings)):
            warnings.append(_decode(warning))
        reports = {}
        for form in Format:
            if report := _c.regsim_result_report(result, form):
                reports[form] = _decode(ctypes.string_at(report))
                _c.regsim_report_free(report)
        error = _decode(_c.regsim_result_error(result) or b"")
        return Answer(Status(_c.regsim_result_status(result)), error, tuple(warnings), reports)
    finally:
        _c.regsim_result_free(result)


class _Call:
    """Runs on a thread of its own, so that the caller's thread can take a signal and cancel it."""

    def __init__(
        self, name: str, questions: Sequence[Question], progress: Progress | None, files: contextlib.ExitStack
    ) -> None:
        self._files = files
        self._name, self._questions, self._progress = name, questions, progress
        self._is_cancelled = ctypes.create_string_buffer(b"0")
        self._finished = threading.Event()
        self._failure: BaseException | None = None

    def answer(self) -> Answer:
        worker = threading.Thread(target=self._work, name="regsim")
        try:
            worker.start()
            while not self._finished.wait(0.1):  # a signal that went to another thread wakes nobody
                pass
        finally:
            self._cancel()
            if worker.ident:
                self._finished.wait()
        if self._failure:
            raise self._failure
        return self._answer

    def _cancel(self) -> None:
        self._is_cancelled[0] = b"1"

    def _report_progress(self, _context: int, stage: bytes, done: int, total: int) -> None:
        try:
            if self._progress and not self._failure:
                self._progress(_decode(stage), done, total)
        except BaseException as failure:  # noqa: BLE001 - the caller's thread raises it
            self._failure = failure
            self._cancel()

    def _work(self) -> None:
        try:
            with self._files, contextlib.ExitStack() as stack:
                common, *each = (stack.enter_context(_options_for(asked)) for asked in self._questions)
                _c.regsim_options_on_cancel(common, _ATOI, self._is_cancelled)
                callback = _PROGRESS_CALLBACK(self._report_progress)
                if self._progress:
                    _c.regsim_options_on_progress(common, callback, None)
                inputs = ((c_void_p * len(each))(*each), len(each)) if self._name == "batch" else ()
                self._answer = _take_answer(getattr(_c, f"regsim_{self._name}")(common, *inputs))
        except BaseException as failure:  # noqa: BLE001 - the caller's thread raises it
            self._failure = failure
        finally:
            self._finished.set()


def call(
    name: str, questions: Sequence[Question], progress: Progress | None, files: contextlib.ExitStack
) -> Answer:
    """Calls regsim_NAME. Only a batch has several questions: what is common, then each input's own.

    `files` is closed when the library returns, which a caller that is interrupted twice does not wait for.
    """
    return _Call(name, questions, progress, files).answer()

"""Compiles CUDA source to PTX with NVRTC, as CuPy and Kernel Tuner do before a launch. It needs no GPU."""

import ctypes
import functools
import re
from collections.abc import Sequence
from typing import Any

from ._errors import Error, MissingToolError
from ._job import Code, Job
from ._models import architecture_for

# NVRTC would pass these on to its own ptxas.
_FOR_PTXAS = re.compile(
    r"--?(maxrregcount|fmad|Xptxas|ptxas-options|rdc|relocatable-device-code|G$|device-debug)"
)
_TAKES_A_VALUE = re.compile(
    r"--?(maxrregcount|fmad|Xptxas|ptxas-options|rdc|relocatable-device-code|arch|gpu-architecture)"
)
_TARGET = re.compile(r"(-arch|--arch|--gpu-architecture)[= ]\w+?_(?P<arch>\d+[af]?)$")


@functools.cache
def _library() -> ctypes.CDLL:
    from cuda import pathfinder  # it comes with CuPy and with cuda-bindings

    try:
        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    except pathfinder.DynamicLibNotFoundError as error:
        raise MissingToolError("NVRTC is not installed: pip install nvidia-cuda-nvrtc") from error


def _output(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    getattr(_library(), f"nvrtcGet{what}")(program, text)
    return text.value


def _compile(
    source: str, name: str, flags: tuple[str, ...], expression: str | None
) -> tuple[bytes, str | None]:
    """Gives the PTX, and the symbol of the kernel that `expression` names."""
    nvrtc, program, symbol = _library(), ctypes.c_void_p(), ctypes.c_char_p()
    if nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), name.encode(), 0, None, None):
        raise MemoryError("NVRTC could not start")
    try:
        if expression:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        words = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
        if nvrtc.nvrtcCompileProgram(program, len(flags), words):
            log = _output(program, "ProgramLog").decode(errors="replace")
            raise Error(f"NVRTC could not compile {name}:\n{log.strip()}")
        if expression:
            nvrtc.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(symbol))
        return _output(program, "PTX"), symbol.value.decode() if symbol.value else None
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _with_values(flags: Sequence[str]) -> list[str]:
    """NVRTC also takes a flag's value from the next item."""
    items = iter(flags)
    return [f"{flag}={next(items, '')}" if _TAKES_A_VALUE.fullmatch(flag) else flag for flag in items]


def job_from_source(source: str, flags: Sequence[str], options: dict[str, Any], is_expression: bool) -> Job:
    """With `is_expression`, `options["kernel"]` is C++ that names the kernel, and may instantiate a template."""
    for name in "define", "include", "nvcc_flag":
        if name in options:
            raise Error(f"NVRTC compiles this kernel with its own options, so put {name}= among those")
    arch, flags = str(architecture_for(options)), _with_values(flags)
    asked = [match["arch"] for flag in flags if (match := _TARGET.match(flag))]
    target = next((name for name in asked if name.rstrip("af") == arch), arch)
    flags = (*(flag for flag in flags if not _TARGET.match(flag)), f"-arch=compute_{target}")
    kernel = options.get("kernel")
    name = kernel.partition("<")[0] if kernel else "module"
    ptx, symbol = _compile(source, f"{name}.cu", flags, kernel if is_expression else None)
    for_ptxas = [word for flag in flags if _FOR_PTXAS.match(flag) for word in flag.split()]
    return Job(
        Code(ptx, name), {**options, "kernel": symbol or kernel, "nvcc_flag": for_ptxas, "nvrtc": True}
    )

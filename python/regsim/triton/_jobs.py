"""A Triton kernel and its arguments as a job for the library."""

import dataclasses
import functools
import inspect
import re
from pathlib import Path
from typing import Any

from triton.backends.nvidia.compiler import CUDABackend, CUDAOptions, get_ptxas
from triton.compiler import CompiledKernel

from .._arguments import argument_list
from .._errors import Error
from .._job import Code, Job
from .._options import joined, spell
from ._binding import layers, name_arguments
from ._compiling import Build, build_one
from ._launch import check_compiled, launch_of, name_values
from ._targets import target_of

COMPILER_KEYWORDS = {field.name for field in dataclasses.fields(CUDAOptions)} - {"arch"}


@functools.cache
def fixed_ptxas_flags() -> list[str]:
    """Later releases of Triton add this to every build, and record it nowhere."""
    return re.findall(r"""['"](--regAllocOptLevel=\d)['"]""", inspect.getsource(CUDABackend.make_cubin))


def job_of(build: Build, grid: Any, options: dict[str, Any]) -> Job:
    """The kernel as it stands is timed from Triton's own cubin. Other variants are built from its PTX."""
    kernel, facts = build.kernel, build.kernel.metadata
    options = launch_of(kernel, grid, build.values) | {"triton": True} | options
    ptxas = Path(get_ptxas(facts.target.arch).path)
    if ptxas.parent.name == "bin" and ptxas.with_name("nvdisasm").exists():  # one on PATH may be too old
        options.setdefault("toolkit", ptxas.parent.parent)
    is_as_built = options.get("variants") == ["default"] and not options.keys() & {"ptxas", "nvcc_flag"}
    if is_as_built or "ptx" not in kernel.asm:
        return Job(Code(kernel.asm["cubin"], f"{kernel.name}.cubin"), options)
    flags = [*fixed_ptxas_flags(), *(facts.ptx_options or "").split()]
    if not facts.enable_fp_fusion:
        flags.append("--fmad=false")
    own = {
        "ptxas": ptxas,
        "nvcc_flag": [word for flag in flags for word in ("-Xptxas", flag)],
        "include": [Path(kernel.src.fn.fn.__code__.co_filename).parent],
    }
    return Job(Code(kernel.asm["ptx"], f"{kernel.name}.ptx"), joined(own, options))


def take(options: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in list(options) if name in names and name != "gpu"}


def varied_names(options: dict[str, Any]) -> set[str]:
    return {(text or "").partition("=")[0] for _, text in spell({"vary": options.get("vary")})}


def job_for(kernel: Any, options: dict[str, Any]) -> Job:
    """Of `options`, the kernel's own parameters and Triton's keywords go to Triton, and the rest to regsim."""
    grid, args = options.pop("grid", None), argument_list(options.pop("args", None))
    if not isinstance(kernel, CompiledKernel):
        *_, function = layers(kernel)
        if varied := sorted({*function.arg_names, *COMPILER_KEYWORDS} & varied_names(options) - {"gpu"}):
            raise Error(f"{varied[0]} is Triton's to vary: give regsim.triton.rank a config for each value")
        config = options.pop("config", None)
        values = name_arguments(kernel, args, take(options, {*function.arg_names, *COMPILER_KEYWORDS}))
        return job_of(build_one(kernel, values, config, target_of(options)), grid, options)
    check_compiled(kernel)
    values = name_values(kernel, args, take(options, set(kernel.src.fn.arg_names)))
    if late := take(options, {"config", *COMPILER_KEYWORDS}):
        raise Error(f"{kernel.name} is compiled already: to change {', '.join(late)}, give its function")
    if kernel.metadata.target.arch != 90:
        options.setdefault("gpu", f"sm_{kernel.metadata.target.arch}")
    return job_of(Build(kernel, values), grid, options)

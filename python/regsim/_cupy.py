"""CuPy's RawKernel and RawModule: compiles one with the options that CuPy would."""

import re
from typing import Any

import cupy
import numpy as np
from cupy._core.core import assemble_cupy_compiler_options

from ._arguments import argument_list
from ._errors import Error
from ._job import Code, Job
from ._nvrtc import job_from_source
from ._options import joined


def _as_cupy_passes(value: Any) -> Any:
    """A NumPy array of one record is CuPy's way to pass a struct by value."""
    is_struct = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.names
    return value.reshape(()) if is_struct else value


def job_for(kernel: Any, options: dict[str, Any]) -> Job:
    if not isinstance(kernel, cupy.RawKernel | cupy.RawModule):
        raise Error(
            f"of CuPy's objects, regsim takes a RawKernel or a RawModule, not a {type(kernel).__name__}"
        )
    state = kernel.__getstate__() if isinstance(kernel, cupy.RawKernel) else None
    if state:
        options["kernel"] = state["name"]
    if "shared_mem" in options:
        options["smem"] = options.pop("shared_mem")
    options["args"] = [_as_cupy_passes(value) for value in argument_list(options.get("args"))]
    if kernel.file_path:
        return Job(kernel.file_path, options)

    source = kernel.code
    if state and state["translate_cucomplex"]:
        source = re.sub(r"#\s*include\s*<\s*cuComplex\.h\s*>", "#include <cupy/cuComplex_bridge.h>", source)
        source = "#include <cupy/complex.cuh>\n#line 1\n" + source
    flags = [*assemble_cupy_compiler_options(tuple(kernel.options)), "-ftz=true"]
    if kernel.backend == "nvcc":
        words = [word for flag in flags for word in ([flag] if flag.startswith("-I") else flag.split())]
        return Job(Code(source, options.get("kernel", "module")), joined({"nvcc_flag": words}, options))
    expressions: tuple[str, ...] = (state["name_expressions"] if state else kernel.name_expressions) or ()
    if len(expressions) == 1:
        options.setdefault("kernel", expressions[0])
    flags.append("--device-as-default-execution-space")
    return job_from_source(
        source,
        flags,
        options,
        is_expression=options.get("kernel") in expressions or "<" in options.get("kernel", ""),
    )

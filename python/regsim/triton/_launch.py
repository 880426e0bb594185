"""The launch that Triton makes of a compiled kernel: its shape, and the parameters that the GPU sees."""

import dataclasses
import math
import numbers
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from triton._utils import canonicalize_dtype
from triton.compiler import ASTSource, CompiledKernel
from triton.runtime.jit import TensorWrapper

from .._arguments import Over
from .._arrays import Allocation, View, view_of
from .._errors import Error
from ._binding import as_triton_takes, is_descriptor

Path = tuple[int, ...]  # a parameter's index, and then its place in any tuples

REAL_TYPES = {"fp16": np.float16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64}
SWIZZLE_BYTES = (0, 32, 64, 128)


def sides(values: Sequence[int]) -> str:
    """Triton lists the innermost dimension last, and a tensor map first."""
    return "x".join(str(int(value)) for value in reversed(values))


def data_of(tensor: Any) -> Any:
    """A Triton kernel is told the strides, so a NumPy view keeps its own."""
    return view_of(tensor.base if isinstance(tensor, TensorWrapper) else tensor, keeps_strides=True) or tensor


def described_data(descriptor: Any) -> View:
    """A descriptor takes only the address of its tensor."""
    view = data_of(descriptor.base)
    if not isinstance(view, View):
        raise Error(f"a descriptor's base is a tensor, not a {type(view).__name__}")
    strides = tuple(int(stride) * view.dtype.itemsize for stride in descriptor.strides)
    view = dataclasses.replace(view, shape=tuple(map(int, descriptor.shape)), strides=strides)
    if view.span[0] < 0 or view.span[1] > view.allocation.size:  # its kernel may keep inside even so
        return dataclasses.replace(view, allocation=Allocation(object(), view.span[1], None, None))
    return view


def tensor_map(descriptor: Any, layout: Mapping[str, Any]) -> Over:
    if layout["fp4_padded"] or layout.get("is_im2col"):
        raise Error("regsim has no tensor maps for im2col, or of padded 4-bit floats")
    text = (
        f"{sides(descriptor.shape)}:{sides(layout['block_size'])}:swizzle={SWIZZLE_BYTES[layout['swizzle']]}"
    )
    if len(descriptor.shape) > 1:
        text += f":strides={sides(descriptor.strides[:-1])}"
    if descriptor.padding == "nan":
        text += ":oob=nan"
    return Over(described_data(descriptor), lambda element, count, fill: f"tmap:{element}:{text}{fill}")


class Parameters:
    """Turns arguments into a compiled kernel's parameters, if they are what it was compiled for."""

    def __init__(self, kernel: CompiledKernel) -> None:
        self.source = kernel.src
        self.layouts = iter(getattr(kernel.metadata, "tensordesc_meta", None) or ())

    def refuse(self, path: Path, wanted: str, value: Any) -> Error:
        name = self.source.fn.arg_names[path[0]] + "".join(f"[{index}]" for index in path[1:])
        if is_descriptor(value):
            given = f"a descriptor of {value.base.dtype} with {len(value.shape)} dimensions"
        elif hasattr(value, "data_ptr"):
            given = f"an array of {value.dtype}, {value.data_ptr() % 16} bytes past a multiple of 16"
        else:
            given = repr(value)
        return Error(f"this build of {self.source.name} needs {wanted} for {name}, and was given {given}")

    def is_multiple_of_16(self, path: Path) -> bool:
        return ("tt.divisibility", 16) in map(tuple, self.source.attrs.get(path, ()))

    def of(self, path: Path, kind: Any, value: Any) -> Iterator[Any]:
        if path in self.source.constants:
            constant, given = self.source.constants[path], as_triton_takes(value)
            if value is not constant and constant != given:
                raise self.refuse(path, repr(constant), given)
        elif isinstance(kind, tuple):
            if not isinstance(value, tuple | list) or len(value) != len(kind):
                raise self.refuse(path, f"a tuple of {len(kind)}", as_triton_takes(value))
            for index, pair in enumerate(zip(kind, value, strict=True)):
                yield from self.of((*path, index), *pair)
        elif kind.startswith("tensordesc"):
            yield from self.descriptor(path, kind, value)
        elif kind.startswith("*"):
            yield self.pointer(path, kind.lstrip("*k"), value)
        else:
            yield self.scalar(path, kind, value)

    def pointer(self, path: Path, element: str, value: Any) -> Any:
        seen = as_triton_takes(value)
        if value is None or (isinstance(value, str) and seen is value):
            return value
        if not hasattr(seen, "data_ptr") or canonicalize_dtype(seen.dtype) != canonicalize_dtype(element):
            raise self.refuse(path, f"an array of {element}", seen)
        if self.is_multiple_of_16(path) and seen.data_ptr() % 16:
            raise self.refuse(path, "an address that is a multiple of 16", seen)
        return data_of(value)

    def scalar(self, path: Path, kind: str, value: Any) -> Any:
        value, is_real = as_triton_takes(value), "f" in kind
        if not isinstance(value, numbers.Real if is_real else numbers.Integral):
            raise self.refuse(path, "a number" if is_real else "an integer", value)
        number: Any = value
        if self.is_multiple_of_16(path) and number % 16:
            raise self.refuse(path, "a multiple of 16", value)
        if kind in REAL_TYPES:
            with np.errstate(over="ignore"):  # as in the launcher, too large is infinite
                return REAL_TYPES[kind](number)
        return (
            f"bf16:{float(number)}" if is_real else f"{'u8' if kind in ('i1', 'u1') else kind}:{int(number)}"
        )

    def descriptor(self, path: Path, kind: str, value: Any) -> Iterator[Any]:
        element, _, block = kind.removeprefix("tensordesc<").partition("]")[0].partition("[")
        if (
            not is_descriptor(value)
            or len(value.shape) != block.count(",") + 1
            or canonicalize_dtype(value.base.dtype) != canonicalize_dtype(element)
        ):
            raise self.refuse(path, f"a TensorDescriptor of {element}[{block}]", as_triton_takes(value))
        layout = next(self.layouts, None)
        if layout:
            yield tensor_map(value, layout)
        else:  # before Hopper, a descriptor is a pointer
            yield data_of(value.base)
            yield from (f"i64:{int(number)}" for number in (*value.shape, *value.strides))
            yield f"u8:{int(value.padding == 'nan')}"
            if hasattr(value, "round_f32_to_tf32"):
                yield f"u8:{int(value.round_f32_to_tf32)}"
        yield from (f"i32:{int(extent)}" for extent in value.shape)
        yield from (f"i64:{int(stride)}" for stride in value.strides)


def parameters(kernel: CompiledKernel, values: Mapping[str, Any]) -> list[Any]:
    maker, source = Parameters(kernel), kernel.src
    return [
        parameter
        for index, name in enumerate(source.fn.arg_names)
        for parameter in maker.of((index,), source.signature.get(name), values[name])
    ]


def name_values(kernel: CompiledKernel, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`args` may leave out the constexprs, or all that Triton has built into the kernel."""
    source = kernel.src
    declared = [parameter for parameter in source.fn.params if parameter.name not in keywords]
    built_in = {
        source.fn.arg_names[path[0]]: value for path, value in source.constants.items() if len(path) == 1
    }
    defaults = {parameter.name: parameter.default for parameter in declared if parameter.has_default}
    ordinary = [parameter.name for parameter in declared if not parameter.is_constexpr]
    readings = [
        ordinary[: len(args)],
        [parameter.name for parameter in declared][: len(args)],
        [name for name in ordinary if name not in built_in][: len(args)],
    ]
    problems = []
    for names in readings:
        values = defaults | built_in | dict(zip(names, args, strict=False)) | dict(keywords)
        if len(names) == len(args) and len(values) == len(source.fn.params):
            try:
                parameters(kernel, values)
            except Error as problem:
                problems.append(problem)
            else:
                return {name: values[name] for name in source.fn.arg_names}
    if problems:
        raise problems[0]
    wanted = [parameter.name for parameter in source.fn.params if not parameter.is_constexpr]
    missing = [name for name in ordinary[len(args) :] if name not in defaults | built_in]
    fault = f"and has none for {', '.join(missing)}" if missing else f"not {len(args) + len(keywords)}"
    raise Error(f"{source.name} takes {len(wanted)} arguments ({', '.join(wanted)}), {fault}")


def grid_of(grid: Any, values: Mapping[str, Any]) -> list[int]:
    if grid is None:
        raise Error("give grid=, as in kernel[grid]: a tuple, or a function of the arguments")
    if callable(grid):
        grid = grid(dict(values))
    try:
        programs = [operator.index(side) for side in (grid if isinstance(grid, Sequence) else [grid])]
    except TypeError:
        programs = []
    if not 1 <= len(programs) <= 3:
        raise Error(f"the grid is one to three integers, not {grid!r}")
    return programs


def launch_of(kernel: CompiledKernel, grid: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """As regsim's options."""
    facts = kernel.metadata
    blocks = grid_of(grid, values)
    blocks[0] *= facts.num_ctas
    scratch = [
        f"buf:u8:{size * math.prod(blocks)}:zeros" if size else None
        for size in (facts.global_scratch_size, facts.profile_scratch_size)
    ]
    launch = {"grid": tuple(blocks), "block": 32 * facts.num_warps, "smem": facts.shared}
    if facts.num_ctas > 1:
        launch["cluster"] = facts.num_ctas
    return launch | {"args": parameters(kernel, values) + scratch}


def check_compiled(kernel: CompiledKernel) -> None:
    if kernel.metadata.target.backend != "cuda":
        raise Error(f"{kernel.name} was compiled for {kernel.metadata.target.backend}, not for an NVIDIA GPU")
    if not isinstance(kernel.src, ASTSource):
        raise Error(
            f"{kernel.name} was compiled from a file of IR: give regsim its PTX and its launch instead"
        )

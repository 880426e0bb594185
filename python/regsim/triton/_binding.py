"""Does what Triton's launcher does to a call before it compiles, with no driver and no side effects."""

import contextlib
import copy
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from triton import Config, knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction, create_function_from_signature

from .._errors import Error


@dataclasses.dataclass(frozen=True)
class Call:
    """A call of a `@triton.jit` function, specialised for its arguments."""

    source: ASTSource
    options: dict[str, Any]
    values: dict[str, Any]  # of every parameter, by name


@dataclasses.dataclass(frozen=True)
class Pointer:
    """All that Triton asks of a tensor."""

    dtype: str
    address: int

    def data_ptr(self) -> int:
        return self.address


def layers(kernel: Any) -> Iterator[Any]:
    """The decorators of a kernel from the outermost in, and last its JITFunction."""
    while isinstance(kernel, Autotuner | Heuristics):
        yield kernel
        kernel = kernel.fn
    if not isinstance(kernel, JITFunction):
        hint = ", since TRITON_INTERPRET is set" if knobs.runtime.interpret else ""
        raise Error(f"{type(kernel).__name__} is not a @triton.jit function that can be compiled{hint}")
    yield kernel


def is_descriptor(value: Any) -> bool:
    """Triton's or Gluon's TensorDescriptor."""
    return hasattr(value, "block_shape") and hasattr(value, "base")


def like_tuple(model: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return type(model)(*items) if hasattr(model, "_fields") else tuple(items)


def as_triton_takes(value: Any) -> Any:
    """Lets NumPy's values and regsim's own text stand where Triton knows only Python's and PyTorch's."""
    if isinstance(value, tuple):
        return like_tuple(value, [as_triton_takes(item) for item in value])
    if isinstance(value, str) and value.startswith("buf:"):
        offset = re.search(r":offset=(\d+)", value)
        return Pointer(re.sub(r"^f(?=\d)", "fp", value.split(":")[1]), int(offset[1]) if offset else 0)
    if isinstance(value, str) and (typed := re.fullmatch(r"([iu]|b?f)\d+:(.+)", value)):
        with contextlib.suppress(ValueError):
            return float(typed[2]) if "f" in typed[1] else int(typed[2], 0)
    if hasattr(value, "data_ptr") or not hasattr(value, "__array_interface__"):
        return value
    if not hasattr(value, "__len__"):
        return value.item()
    return Pointer(value.dtype.name, value.__array_interface__["data"][0])


def without_data(value: Any) -> Any:
    """A twin that a pre_hook may clear or fill at no cost to the user's tensor."""
    if isinstance(value, tuple):
        return like_tuple(value, [without_data(item) for item in value])
    if is_descriptor(value):
        twin = copy.copy(value)
        twin.base, twin.block_shape = without_data(value.base), list(value.block_shape)
        return twin
    if hasattr(value, "new_empty_strided"):
        return value.new_empty_strided(value.shape, value.stride(), device="meta", requires_grad=False)
    return copy.deepcopy(value) if hasattr(value, "__array_interface__") else value


def with_changes(value: Any, twin: Any) -> Any:
    """The user's value, with what a pre_hook did to the twin of a descriptor."""
    if isinstance(value, tuple):
        return like_tuple(value, [with_changes(*pair) for pair in zip(value, twin, strict=True)])
    if not is_descriptor(value):
        return value
    twin.base = value.base
    return twin


def apply_config(config: Config, values: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(config, Config):
        raise Error(f"a config is a triton.Config, not a {type(config).__name__}")
    if both := sorted(values.keys() & config.all_kwargs().keys()):
        raise Error(f"{', '.join(both)} is given both in the call and in the config")
    if config.pre_hook:
        twins = {name: without_data(value) for name, value in values.items()}
        config.pre_hook(twins | config.all_kwargs())
        values = {name: with_changes(value, twins[name]) for name, value in values.items()}
    return {**values, **config.all_kwargs()}


def name_arguments(kernel: Any, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    *_, function = layers(kernel)
    names = function.arg_names
    if len(args) > len(names):
        raise Error(f"{function.__name__} takes {len(names)} arguments, not {len(args)}: {', '.join(names)}")
    named = dict(zip(names, args, strict=False))
    if twice := sorted(named.keys() & keywords.keys()):
        raise Error(f"{', '.join(twice)} is given both in args and by name")
    return {**named, **keywords}


def through_decorators(kernel: Any, values: dict[str, Any], config: Config | None) -> dict[str, Any]:
    """The config applies where the kernel's autotuner would apply it, or else before any heuristics."""
    *decorators, function = layers(kernel)
    tuners = [layer for layer in decorators if isinstance(layer, Autotuner)]
    if len(tuners) > 1:
        raise Error(f"{function.__name__} has one autotuner inside another")
    if tuners and config is None:
        if len(tuners[0].configs) > 1:
            raise Error(f"{function.__name__} is autotuned: give one config=, or use regsim.triton.rank")
        config = tuners[0].configs[0]
    if config is not None and not tuners:
        values = apply_config(config, values)
    for layer in decorators:
        if isinstance(layer, Autotuner):
            values = apply_config(config, values)
        else:
            for name, heuristic in layer.values.items():
                values = values | {name: heuristic(dict(values))}
    return values


def bind(kernel: Any, values: dict[str, Any], config: Config | None, target: GPUTarget) -> Call:
    """The source and options are the launcher's own, so a real launch finds the build in Triton's cache."""
    *_, function = layers(kernel)
    values = through_decorators(kernel, values, config)
    constexprs = {parameter.name for parameter in function.params if parameter.is_constexpr}
    keywords = {
        name: value if name in constexprs else as_triton_takes(value) for name, value in values.items()
    }
    keywords["debug"] = keywords.get("debug", function.debug) or knobs.runtime.debug
    keywords["instrumentation_mode"] = knobs.compilation.instrumentation_mode
    backend = make_backend(target)
    try:
        binder = create_function_from_signature(function.signature, function.params, backend)
        bound, specialisation, others = binder(**keywords)
        options, signature, constants, attributes = function._pack_args(
            backend, keywords, bound, specialisation, others
        )
    except (TypeError, KeyError, ValueError, OverflowError, AssertionError) as problem:
        words = str(problem.args[0] if problem.args else problem).removeprefix("dynamic_func() ")
        raise Error(f"Triton refuses this call of {function.__name__}: {words}") from problem
    source_type = ASTSource
    if function.is_gluon():
        from triton.experimental.gluon._runtime import GluonASTSource

        source_type = GluonASTSource
    source = source_type(function, signature, constants, attributes)
    return Call(source, options.__dict__, {name: values.get(name, value) for name, value in bound.items()})

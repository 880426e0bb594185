"""Numba's CUDA kernels: compiles one as a launch would, and lays its arguments out as Numba does."""

import dataclasses
import enum
import os
import re
import weakref
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from numba.cuda import codegen, dispatcher, types
from numba.cuda.core import sigutils
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.np.numpy_support import as_dtype, from_dtype
from numba.cuda.typing.typeof import typeof

from ._arguments import argument_list, blaming
from ._arrays import View, element_bytes, view_of, view_without_data
from ._errors import Error
from ._job import Code, Job
from ._models import architecture_for
from ._options import joined

_compiled: weakref.WeakKeyDictionary[Any, dict[Any, str]] = weakref.WeakKeyDictionary()
_SIMPLE_TEXT = re.compile(r"(?P<buffer>buf:)?(?P<element>[iuf](8|16|32|64)):(?P<number>[^:]+)(:.*)?")


@dataclasses.dataclass(frozen=True)
class _Array:
    view: View
    pointer: View | str


def _read_text(text: str) -> Any:
    parts = _SIMPLE_TEXT.fullmatch(text)
    try:
        if parts:
            dtype = np.dtype(f"{parts['element'][0]}{element_bytes(parts['element'])}")
            if not parts["buffer"]:
                return dtype.type(parts["number"])
            digits, suffix = parts["number"].rstrip("KMG"), parts["number"].lstrip("0123456789")
            count = int(digits) << 10 * ["", "K", "M", "G"].index(suffix)
            return _Array(view_without_data(text, (count,), (dtype.itemsize,), dtype), text)
    except (ValueError, TypeError, OverflowError):
        pass
    raise Error(
        f"for a Numba kernel, text is a scalar such as 'f32:2' or a vector such as 'buf:f32:1024', not {text!r}"
    )


def _take(value: Any) -> Any:
    if isinstance(value, str):
        return _read_text(value)
    if isinstance(value, tuple):
        items = [_take(item) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    view = view_of(value, keeps_strides=True)
    return _Array(view, view) if view else value


def _type_of(value: Any) -> Any:
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in value], type(value))
    if not isinstance(value, _Array):
        if not isinstance(value, int | float | complex | np.generic | enum.Enum):
            raise Error(f"a Numba kernel takes numbers, arrays and tuples, not a {type(value).__name__}")
        return typeof(value)
    view = value.view
    layout = "C" if view.is_contiguous("C") else "F" if view.is_contiguous("F") else "A"
    element = types.bfloat16 if view.element == "bf16" else from_dtype(view.dtype)
    return types.Array(element, len(view.shape), layout)


def _parameters(kind: Any, value: Any) -> Iterator[Any]:
    if isinstance(kind, types.Array):
        given = _type_of(value)
        if kind not in (given, given.copy(layout="A") if isinstance(value, _Array) else None):
            raise Error(f"the signature has {kind}, not {given}")
        view = value.view
        yield from (None, None, np.int64(np.prod(view.shape)), np.int64(view.dtype.itemsize), value.pointer)
        yield from map(np.int64, view.shape + view.strides)
    elif isinstance(kind, types.CPointer) and isinstance(value, _Array):
        yield value.pointer
    elif isinstance(value, _Array):
        raise Error(f"the signature has {kind}, not an array")
    elif isinstance(kind, types.Record):
        yield np.array([value])
    elif isinstance(kind, types.BaseTuple):
        for item_kind, item in zip(kind, value, strict=True):
            yield from _parameters(item_kind, item)
    elif isinstance(kind, types.EnumMember):
        yield from _parameters(kind.dtype, value.value)
    elif isinstance(kind, types.Complex):
        yield from (as_dtype(kind.underlying_float).type(part) for part in (value.real, value.imag))
    else:
        yield np.array(value, as_dtype(kind))[()]


def _compile(kernel: Any, signature: tuple[Any, ...], arch: int) -> str:
    """Numba asks the current GPU for its architecture, and has no way to be told."""
    device = SimpleNamespace(compute_capability=divmod(arch, 10))
    devices = SimpleNamespace(get_context=lambda: SimpleNamespace(device=device))
    with (
        global_compiler_lock,
        mock.patch.object(dispatcher, "get_current_device", lambda: device),
        mock.patch.object(codegen, "devices", devices),
    ):
        options = {**kernel.targetoptions, "link": list(kernel.targetoptions.get("link") or ())}
        built = dispatcher._Kernel(kernel.py_func, signature, **options)
        ptx: str = built.library.get_lto_ptx() if options.get("lto") else built.library.get_asm_str()
    # Its symbol is long, and has a serial number that would defeat the cache.
    return ptx.replace(built.entry_name, _plain_name(kernel))


def _plain_name(kernel: Any) -> str:
    return re.sub(r"\W", "_", kernel.py_func.__name__, flags=re.ASCII)


def _declared_signature(kernel: Any, signature: Any) -> tuple[Any, ...] | None:
    if signature is not None:
        return tuple(sigutils.normalize_signature(signature)[0])
    return tuple(kernel.signatures[0]) if not kernel._can_compile and len(kernel.signatures) == 1 else None


def job_for(kernel: Any, options: dict[str, Any]) -> Job:
    if not isinstance(kernel, dispatcher.CUDADispatcher) or kernel.targetoptions.get("device"):
        raise Error(
            "of Numba's objects, regsim takes a kernel as numba.cuda.jit gives it, with grid= and block="
        )
    if not {"grid", "block"} <= options.keys():
        raise Error("give grid= and block=, as in kernel[grid, block]")
    values = argument_list(options.pop("args", None))
    code = kernel.py_func.__code__
    declared = _declared_signature(kernel, options.pop("signature", None))
    if len(values) != code.co_argcount or len(declared or values) != code.co_argcount:
        raise Error(
            f"{code.co_name} takes {code.co_argcount} arguments: {', '.join(code.co_varnames[: code.co_argcount])}"
        )
    signature, parameters = [], list[Any]()
    for i, given in enumerate(values):
        with blaming(f"the argument {code.co_varnames[i]}"):
            value = _take(given)
            signature.append(declared[i] if declared else _type_of(value))
            parameters += _parameters(signature[i], value)

    key = tuple(signature), architecture_for(options)
    builds = _compiled.setdefault(kernel, {})
    if key not in builds:
        try:
            builds[key] = _compile(kernel, *key)
        except Exception as error:
            raise Error(f"Numba could not compile {code.co_name}: {error}") from error
    own = {"kernel": _plain_name(kernel), "numba": True, "include": os.path.dirname(code.co_filename) or None}
    if cap := kernel.targetoptions.get("max_registers"):
        own["nvcc_flag"] = f"-maxrregcount={cap}"
    return Job(Code(builds[key], code.co_name), joined(own, options) | {"args": parameters})

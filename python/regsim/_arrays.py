"""One description for the arrays of NumPy, PyTorch and CUDA's array interface."""

import ctypes
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

Bytes: TypeAlias = NDArray[np.uint8]

MOST_COPIED_BYTES = 1 << 30


@dataclass(frozen=True)
class Allocation:
    """Memory that views may share. `read(low, high)` gives its bytes, and is None where there are none."""

    key: Hashable
    size: int
    read: Callable[[int, int], Bytes] | None = field(compare=False)
    owner: object = field(compare=False)  # keeps `key` from being used again


@dataclass(frozen=True)
class View:
    """An array as a kernel would find it on a GPU. `start` and `strides` are in bytes."""

    allocation: Allocation
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]  # unsigned integers of the same size, for what NumPy lacks
    element: str  # as --arg spells it

    @property
    def span(self) -> tuple[int, int]:
        low, high = _reach(self.shape, self.strides, self.dtype.itemsize)
        return self.start + low, self.start + high

    def is_contiguous(self, order: str) -> bool:
        dense = _dense_strides(self.shape, self.dtype.itemsize, order)
        return 0 in self.shape or all(
            side == 1 or stride == wanted
            for side, stride, wanted in zip(self.shape, self.strides, dense, strict=True)
        )


def _reach(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> tuple[int, int]:
    if 0 in shape:
        return 0, 0
    steps = [(side - 1) * stride for side, stride in zip(shape, strides, strict=True)]
    return sum(min(step, 0) for step in steps), sum(max(step, 0) for step in steps) + itemsize


def _dense_strides(shape: tuple[int, ...], itemsize: int, order: str = "C") -> tuple[int, ...]:
    direction = -1 if order == "C" else 1
    strides = []
    for side in shape[::direction]:
        strides.append(itemsize)
        itemsize *= side
    return tuple(strides[::direction])


def element_of(dtype: np.dtype[Any]) -> str:
    """Complex numbers are pairs of reals. Records and strings are bytes."""
    if dtype.hasobject or dtype.kind in "TU" or dtype.char in "gG":
        raise Error(f"a GPU has no type like {dtype}")
    if dtype.name == "bfloat16":
        return "bf16"
    letter = {"f": "f", "c": "f", "i": "i", "u": "u", "m": "i", "M": "i"}.get(dtype.kind)
    bits = dtype.itemsize * (4 if dtype.kind == "c" else 8)
    return f"{letter}{bits}" if letter and (letter, bits) != ("f", 8) else "u8"


def element_bytes(element: str) -> int:
    return int(element.lstrip("bfiu")) // 8


def _numpy_view(array: NDArray[Any]) -> View:
    element = element_of(array.dtype)
    root = array
    base: Any = array
    while (base := getattr(base, "base", None)) is not None:
        root = base if isinstance(base, np.ndarray) else root
    low, high = _reach(root.shape, root.strides, root.itemsize)
    address = root.ctypes.data + low

    def read(first: int, end: int) -> Bytes:
        stretch = (ctypes.c_char * (end - first)).from_address(address + first)
        return np.frombuffer(memoryview(stretch), np.uint8)

    allocation = Allocation(id(root), high - low, read, root)
    return View(allocation, array.ctypes.data - address, array.shape, array.strides, array.dtype, element)


def view_without_data(
    owner: object, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]
) -> View:
    low, high = _reach(shape, strides, dtype.itemsize)
    return View(
        Allocation(id(owner), high - low, None, owner), -low, shape, strides, dtype, element_of(dtype)
    )


def _host_view(array: NDArray[Any], keeps_strides: bool) -> View:
    """Copying an array to a GPU closes the gaps between its elements, and keeps the order of its axes."""
    view = _numpy_view(array)
    low, high = view.span
    is_dense = high - low == array.nbytes and min(array.strides, default=0) >= 0
    if array.dtype.isnative and (keeps_strides or is_dense):
        return view
    order: Any = "C" if 0 in array.strides else "K"
    native = array.dtype.newbyteorder("=")
    if array.nbytes <= MOST_COPIED_BYTES:
        return _numpy_view(np.array(array, native, order=order))

    def read(low: int, high: int) -> Bytes:
        return np.ascontiguousarray(array, native).reshape(-1).view(np.uint8)[low:high]

    view = view_without_data(array, array.shape, _dense_strides(array.shape, array.itemsize), native)
    return replace(view, allocation=replace(view.allocation, read=read))


def _torch_view(tensor: Any) -> View:
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided or tensor.is_nested:
        raise Error("a sparse or nested tensor is several arrays: pass those that the kernel takes")
    storage, size = tensor.untyped_storage(), tensor.element_size()
    name = str(tensor.dtype).removeprefix("torch.")
    dtype = np.dtype(name if name in np.sctypeDict and name != "bfloat16" else f"u{size}")
    element = {"bfloat16": "bf16", "complex32": "f16"}.get(name) or element_of(dtype)

    def read(low: int, high: int) -> Bytes:
        whole = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
        data: Bytes = whole[low:high].cpu().numpy()
        return data

    has_data = storage.device.type != "meta"
    allocation = Allocation(("torch", storage._cdata), storage.nbytes(), read if has_data else None, storage)
    strides = tuple(stride * size for stride in tensor.stride())
    return View(allocation, tensor.storage_offset() * size, tuple(tensor.shape), strides, dtype, element)


def _device_view(array: Any, interface: dict[str, Any]) -> View:
    """The interface gives only a layout. CuPy's arrays and Numba's can also be copied to the host."""
    shape, dtype = tuple(interface["shape"]), getattr(array, "dtype", None)
    dtype = dtype if isinstance(dtype, np.dtype) else np.dtype(interface["typestr"])
    strides = tuple(interface.get("strides") or _dense_strides(shape, dtype.itemsize))
    view = view_without_data(array, shape, strides, dtype)
    fetch = getattr(array, "get", None) or getattr(array, "copy_to_host", None)
    if not fetch:
        return view

    def read(low: int, high: int) -> Bytes:
        memory = np.zeros(view.allocation.size, np.uint8)
        np.ndarray(shape, dtype, memory, view.start, strides)[...] = fetch()
        return memory[low:high]

    return replace(view, allocation=replace(view.allocation, read=read))


def view_of(value: Any, keeps_strides: bool = False) -> View | None:
    """None for what is no array. With `keeps_strides`, a NumPy view stands for the same view on a GPU."""
    if isinstance(value, View):
        return value
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return _torch_view(value)
    if interface := getattr(value, "__cuda_array_interface__", None):
        return _device_view(value, interface)
    if isinstance(value, str | np.generic | int | float | complex | tuple | list | range) or value is None:
        return None
    array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    if array.ndim == 0 and not isinstance(value, np.ndarray):
        return None
    return _host_view(array, keeps_strides)

"""Turns Python's values into the text of `--arg`."""

import contextlib
import ctypes
import math
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import MOST_COPIED_BYTES, Allocation, View, element_bytes, element_of, view_of
from ._errors import Error

_ALLOCATION_ALIGNMENT = 256
_HALO_BYTES = 64 << 10  # a kernel may reach past a view, into the array that it was cut from


@dataclass(frozen=True)
class Over:
    """An array inside other text. `spell` gets its type, its span in elements and its ":FILL" or ""."""

    array: Any
    spell: Callable[[str, int, str], str]


@dataclass
class _Region:
    """The part of an allocation that becomes one buffer."""

    allocation: Allocation
    low: int
    high: int
    element: str
    position: int | None = None  # of the argument that has declared it

    @property
    def count(self) -> int:
        return (self.high - self.low) // element_bytes(self.element)


class Contents(contextlib.ExitStack):
    """Hands the data of arrays to the library, in files that have no name and last until it is closed."""

    def __init__(self, reals: bool = True) -> None:
        super().__init__()
        self._takes_reals = reals
        self._fills: dict[tuple[Allocation, int, int, str], str] = {}
        self._has_large_array = False
        self.has_split_array = False

    def notes(self, warnings: Iterable[str]) -> tuple[str, ...]:
        """Where the kernel did not get what it was given. `warnings` are the library's."""
        notes = []
        if self._has_large_array and any("made-up" in text for text in warnings):
            notes.append(
                f"an array of over {MOST_COPIED_BYTES >> 30} GiB is not read, so its data is made up"
            )
        if self.has_split_array:
            notes.append(
                "assuming that overlapping arrays have a copy each: "
                "a struct's first pointer can share its memory with later arguments, and its others cannot"
            )
        return tuple(notes)

    def fill(self, region: _Region) -> str:
        read = region.allocation.read
        is_left_out = "f" in region.element and not self._takes_reals
        if not read or is_left_out:
            return ""
        if region.high - region.low > MOST_COPIED_BYTES:
            self._has_large_array = True
            return ""
        key = region.allocation, region.low, region.high, region.element
        if key not in self._fills:
            data = read(region.low, region.high)
            self._fills[key] = self._save(data, region.element) if data.max() else ":zeros"
        return self._fills[key]

    def _save(self, data: Any, element: str) -> str:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        np.save(file, data.view(f"<{element[0].replace('b', 'u')}{element_bytes(element)}"))
        file.flush()
        return f":file=/proc/self/fd/{file.fileno()}"


class Identities(Contents):
    """Names the data of arrays and reads none, so that two lists of arguments can be compared."""

    def fill(self, region: _Region) -> str:
        return f":{region.allocation.key}+{region.low}" if region.allocation.read else ""


def _regions_of(views: Iterable[View]) -> list[_Region]:
    """Views that lie near each other in one allocation share a region."""
    by_allocation: dict[Allocation, list[_Region]] = {}
    for view in sorted(views, key=lambda view: view.span):
        low, high = view.span
        low = max(low - _HALO_BYTES, 0) // _ALLOCATION_ALIGNMENT * _ALLOCATION_ALIGNMENT
        high = max(min(high + _HALO_BYTES, view.allocation.size), high)
        regions = by_allocation.setdefault(view.allocation, [])
        if not regions or regions[-1].high <= low:
            regions.append(_Region(view.allocation, low, high, view.element))
        last = regions[-1]
        last.high = max(last.high, high)
        if last.element != view.element or (last.high - last.low) % element_bytes(last.element):
            last.element = "u8"
    return [region for regions in by_allocation.values() for region in regions]


def _check_aligned(dtype: np.dtype[Any], offset: int = 0) -> None:
    if offset % dtype.base.alignment:
        raise Error("its fields do not lie where C puts them: make its dtype with align=True")
    for member, place, *_ in (dtype.base.fields or {}).values():
        _check_aligned(member, offset + place)


def _is_nan(value: Any) -> bool:
    return isinstance(value, np.floating) and bool(np.isnan(value))


def _scalar_fields(value: np.generic) -> list[str]:
    element = element_of(value.dtype)
    if value.dtype.kind == "c":
        return _scalar_fields(np.real(value)) + _scalar_fields(np.imag(value))
    if value.dtype.kind in "iub":
        return [f"{element}:{int(value.item())}"]
    if "f" in element and not _is_nan(value):
        return [f"{element}:{float(value.item())!r}"]
    _check_aligned(value.dtype)
    fields = (value.dtype.base.fields or {}).values()
    width = min(max([value.dtype.alignment, *(member.alignment for member, *_ in fields)]), 8)
    width = width if value.itemsize % width == 0 else 1
    return [f"u{8 * width}:{word}" for word in np.frombuffer(value.tobytes(), f"<u{width}")]


def _classify(value: Any, is_field: bool = False) -> Any:
    """Gives a View for an array, a tuple for a struct, a NumPy scalar, or what needs no more work."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, str | np.generic | Over) or value is None:
        return value
    if isinstance(value, tuple) and not is_field:
        return tuple(_classify(field, is_field=True) for field in value)
    if isinstance(value, ctypes.c_void_p):
        return f"u64:{value.value or 0}"
    if isinstance(value, ctypes._Pointer | ctypes.c_char_p | ctypes.c_wchar_p):
        raise Error("a ctypes pointer has no size: give the array that it points to")
    if isinstance(value, float) and math.isnan(value):
        raise Error("give nan a type, as in numpy.float32('nan')")
    if isinstance(value, int | float) and not is_field:
        return repr(float(value) if isinstance(value, float) else int(value))  # the library finds its type
    if isinstance(value, int | float | complex):
        raise Error(f"give {value!r} a type, as in numpy.int32(1), numpy.complex64(1j) or 'f32:1'")
    if view := view_of(value):
        return view if 0 not in view.shape else None
    if isinstance(value, tuple):
        raise Error("write the fields of a nested struct flat")
    if type(value).__module__ == "ctypes" or hasattr(value, "_fields_"):
        return np.asarray(value)[()]
    raise Error(f"a {type(value).__name__} is no number, array, tensor, tuple of fields or --arg text")


def _sets_variable(value: Any) -> bool:
    return isinstance(value, str) and re.match("[^:]*=", value) is not None


class _Writer:
    def __init__(self, contents: Contents, values: list[Any]) -> None:
        self._contents = contents
        self._position: int | None = None  # of the argument in hand, which cannot be an alias of itself
        self._placed: list[tuple[View, object]] = []  # each with what stands for its buffer
        fields = [field for value in values for field in (value if isinstance(value, tuple) else [value])]
        self._regions = _regions_of(field for field in fields if isinstance(field, View))

    def _pointer(self, view: View, position: int | None) -> str:
        region = next(
            region
            for region in self._regions
            if region.allocation == view.allocation and region.low <= view.start < region.high
        )
        offset = f":offset={view.start - region.low}" if view.start > region.low else ""
        is_alias = region.position is not None and region.position != self._position
        if not is_alias and region.position is None:
            region.position = position
        is_shared = is_alias or (position is not None and region.position == position)
        self._place(view, id(region) if is_shared else object())
        if is_alias:
            return f"alias:{region.position}{offset}"
        return f"buf:{region.element}:{region.count}{offset}{self._contents.fill(region)}"

    def _place(self, view: View, buffer: object) -> None:
        low, high = view.span
        self._contents.has_split_array |= any(
            other.allocation == view.allocation
            and its != buffer
            and other.span[0] < high
            and low < other.span[1]
            for other, its in self._placed
        )
        self._placed.append((view, buffer))

    def _over(self, over: Over) -> str:
        view = view_of(over.array)
        if not view or 0 in view.shape:
            raise Error("it needs an array that has elements")
        region = _Region(view.allocation, *view.span, view.element)
        return over.spell(region.element, region.count, self._contents.fill(region))

    def _fields(self, value: Any, position: int | None) -> list[str]:
        """`position` is None where `alias:` could not name a buffer, since it is not the argument's first."""
        if isinstance(value, View):
            return [self._pointer(value, position)]
        if isinstance(value, Over):
            return [self._over(value)]
        if isinstance(value, np.generic) and not isinstance(value, str):
            return _scalar_fields(value)
        return ["u64:0" if value is None else value]

    def text(self, value: Any, position: int | None) -> str:
        self._position = position
        if isinstance(value, tuple):
            texts: list[str] = []
            for field in value:
                has_pointer = any(re.search(r"\b(buf|alias|tmap|tex):", text) for text in texts)
                texts += self._fields(field, None if has_pointer else position)
            return "struct:" + ",".join(texts)
        fields = self._fields(value, position)
        is_raw_bits = isinstance(value, np.void) or _is_nan(value)
        return "struct:" + ",".join(fields) if is_raw_bits or len(fields) > 1 else fields[0]


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(f"{what}: {error}") from None


def _variable_value(value: Any) -> Any:
    """An array is the variable's elements, and not a pointer."""
    value = _classify(value, is_field=not isinstance(value, tuple))
    if isinstance(value, View):
        return Over(value, lambda element, count, fill: f"array:{element}:{count}{fill}")
    return value


def argument_list(args: Any) -> list[Any]:
    if args is None:
        return []
    if isinstance(args, str | bytes | Mapping) or hasattr(args, "shape") or not isinstance(args, Iterable):
        raise Error(f"args is a list with one item for each parameter, not a {type(args).__name__}")
    return list(args)


def argument_texts(args: Any, variables: Mapping[str, Any] | None, contents: Contents) -> list[str]:
    given = argument_list(args)
    texts = [value for value in given if _sets_variable(value)]
    values = []
    for position, value in enumerate((value for value in given if not _sets_variable(value)), 1):
        with blaming(f"argument {position}"):
            values.append(_classify(value))
    writer = _Writer(contents, values)
    for position, value in enumerate(values, 1):
        with blaming(f"argument {position}"):
            texts.append(writer.text(value, position))
    for name, value in (variables or {}).items():
        with blaming(f"the variable {name}"):
            value = _variable_value(value)
            texts.append(f"{name}={_Writer(contents, [value]).text(value, None)}")
    return texts

"""Spells keywords as the library's options."""

import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._errors import Error
from ._library import Option

# Each takes one value that is a list. Any other option is repeated for each item.
_SEPARATORS = {"grid": "x", "block": "x", "cluster": "x", "caps": ",", "variants": ",", "cycles": ".."}


def _plain(value: Any) -> Any:
    """Python's own value for one of NumPy, pandas or PyTorch."""
    return value.tolist() if hasattr(value, "tolist") else value


def items_of(value: Any) -> list[Any]:
    value = _plain(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _word(name: str, value: Any) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    value = _plain(value)
    if not isinstance(value, numbers.Number) and name != "define":
        raise Error(f"{name} takes text, paths or numbers, not a {type(value).__name__}")
    return str(int(value) if isinstance(value, bool) else value)


def _assignment(name: str, key: str, value: Any) -> str:
    if name == "vary":
        shapes = ("x".join(_word(name, side) for side in items_of(item)) for item in items_of(value))
        return f"{key}=" + ",".join(shapes)
    if value is None:
        return key
    word = _word(name, value)
    return f"{key}=" + (word.replace(",", "\\,") if name == "define" else word)


def _values(name: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [_assignment(name, key, item) for key, item in value.items()]
    words = [_word(name, item) for item in items_of(value)]
    if name in _SEPARATORS and not words:
        raise Error(f"{name} is empty")
    return [_SEPARATORS[name].join(words)] if name in _SEPARATORS else words


def joined(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options replace those that a kernel brings, but flags and folders add to them."""
    both = [name for name in ("nvcc_flag", "include") if own.get(name) and name in given]
    return {**own, **given} | {name: items_of(own[name]) + items_of(given[name] or ()) for name in both}


def spell(keywords: Mapping[str, Any]) -> Iterator[Option]:
    for keyword, value in keywords.items():
        name, value = keyword.replace("_", "-"), _plain(value)
        if value is True:
            yield name, None
        elif value is not None and value is not False:
            for text in _values(name, value):
                if "\0" in text:
                    raise Error(f"{keyword} holds a NUL character")
                yield name, text

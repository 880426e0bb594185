"""Spells keywords as the library's options."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._errors import Error
from ._library import Option

# Each takes one value that is a list. Any other option is repeated for each item.
_SEPARATORS = {"grid": "x", "block": "x", "cluster": "x", "caps": ",", "variants": ",", "cycles": ".."}


def _items(value: Any) -> list[Any]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _word(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _assignment(name: str, key: str, value: Any) -> str:
    if name == "vary":
        return f"{key}=" + ",".join("x".join(map(_word, _items(item))) for item in _items(value))
    if value is None:
        return key
    return f"{key}=" + (_word(value).replace(",", "\\,") if name == "define" else _word(value))


def _values(name: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [_assignment(name, key, item) for key, item in value.items()]
    words = [_word(item) for item in _items(value)]
    return [_SEPARATORS[name].join(words)] if name in _SEPARATORS else words


def spell(keywords: Mapping[str, Any]) -> Iterator[Option]:
    for keyword, value in keywords.items():
        name = keyword.replace("_", "-")
        if value is True:
            yield name, None
        elif value is not None and value is not False:
            for text in _values(name, value):
                if "\0" in text:
                    raise Error(f"{keyword} holds a NUL character")
                yield name, text

"""Reads a YAML file into settings types. The declared type decides what a value means, never its spelling."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields, is_dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from ...drivers.settings import About, KeyPath, SettingError
from .errors import InputError
from .text import quoted, suggest
from .yaml_tree import Node, error_at, lookalike_advice, parse

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[+-]?(?:[0-9]{1,30}|(?P<hex>0[xX][0-9a-fA-F]{1,30}))")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DECIMAL_COMMA = "Write a decimal with a point, not a comma, and a large number without separators."


def load(path: Path, settings_type: type[T]) -> T:
    """Raises `InputError` with file, line, key, cause and a suggestion."""
    return open_document(path).read(settings_type)


def open_document(path: Path) -> "Entry":
    return Entry(path, parse(path), ())


@dataclass(frozen=True)
class Setting:
    name: str
    type: Any
    default: Any
    required: bool


@cache
def settings_of(settings_type: Any) -> dict[str, Setting]:
    hints = get_type_hints(settings_type, include_extras=True)
    settings = {}
    for field in fields(settings_type):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if field.init:
            settings[field.name] = Setting(field.name, hints[field.name], default, required=default is MISSING)
    return settings


def spelling(key: str) -> str:
    """Keys and choices are the same whatever their letter case, and with `-` or `_`."""
    return key.lower().replace("-", "_")


@dataclass(slots=True)  # not frozen, which would more than double the cost of making each
class Entry:
    """A place in the file. A setting of this type is left unread, for when its type depends on another setting."""

    path: Path
    node: Node
    key: KeyPath

    def read(self, wanted: type[T]) -> T:
        return cast(T, self._read(wanted))

    def read_parts(self, *settings_types: Any) -> list[Any]:
        """Read one section whose keys belong to several settings types."""
        known = {name: setting for part in settings_types for name, setting in settings_of(part).items()}
        given: dict[str, Entry] = {}
        for typed, entry in self._section().items():
            name = spelling(typed)
            if name not in known:
                raise entry.error("unknown key", _unknown_key_advice(typed, known))
            if name in given:
                raise entry.error(f"duplicate key: already set on line {given[name].node.line}", "Remove one of them.")
            given[name] = entry
        return [self._build(part, given) for part in settings_types]

    def peek(self, settings_type: Any, name: str) -> str:
        """Read ahead the one required key, such as `driver`, that decides which other keys a section has."""
        section = self._section()
        if entry := self.child(name):
            return entry.read(str)
        for typed in get_close_matches(name, section, n=1):
            raise section[typed].error("unknown key", suggest(typed, [name]))
        with self.blamed():
            raise _missing(settings_of(settings_type)[name])

    def child(self, name: str | int) -> "Entry | None":
        value = self.node.value
        if isinstance(name, int):
            items = self._items()
            return items[name] if name < len(items) else None
        if not isinstance(value, dict):
            return None
        typed = name if name in value else next((key for key in value if spelling(key) == spelling(name)), None)
        return None if typed is None else Entry(self.path, value[typed], (*self.key, typed))

    def error(self, cause: str, suggestion: str) -> InputError:
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in self.key)
        message = f"{cause.rstrip('.')}. {suggestion}{'' if suggestion.endswith(('.', '?')) else '.'}"
        return error_at(self.path, self.node.line, key.removeprefix("."), message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give a `SettingError` about something below this entry its file and line."""
        try:
            yield
        except SettingError as error:
            entry = self
            for part in error.key:
                entry = entry.child(part) or Entry(self.path, Node("", entry.node.line), (*entry.key, part))
            raise entry.error(error.cause, error.suggestion) from None

    def _build(self, settings_type: Any, given: dict[str, "Entry"]) -> Any:
        values = {}
        with self.blamed():
            for name, setting in settings_of(settings_type).items():
                if name in given:
                    values[name] = given[name]._read(setting.type)
                elif setting.required:
                    raise _missing(setting)
            return settings_type(**values)

    def _read(self, wanted: Any) -> Any:
        if wanted is Entry:
            return self
        if isinstance(wanted, type):
            return self.read_parts(wanted)[0] if is_dataclass(wanted) else self._scalar(wanted)
        origin, arguments = get_origin(wanted), wanted.__args__
        if origin is Annotated:
            return self._within(self._read(arguments[0]), wanted.__metadata__[0])
        if origin in (Union, UnionType):
            (present,) = (argument for argument in arguments if argument is not NoneType)
            is_null = self.node.plain and self.node.value in ("null", "~") and present is not str
            return None if is_null else self._read(present)
        if origin is Literal:
            return self._choice(arguments)
        if origin is tuple:
            return self._tuple(arguments)
        if origin is dict:
            return {name: entry._read(arguments[1]) for name, entry in self._section().items()}
        raise TypeError(f"a setting cannot have the type {wanted!r}")

    def _section(self) -> dict[str, "Entry"]:
        value = self.node.value
        if isinstance(value, dict):
            return {name: Entry(self.path, node, (*self.key, name)) for name, node in value.items()}
        if value == "":
            return {}
        if isinstance(value, list):
            raise self.error("expected `key: value` lines, found a list", "Remove the dashes and name each item.")
        advice = lookalike_advice(value) or "Put a space after each colon, and indent below."
        raise self.error("expected `key: value` lines, found text", advice)

    def _items(self) -> list["Entry"]:
        if isinstance(self.node.value, list):
            return [Entry(self.path, node, (*self.key, index)) for index, node in enumerate(self.node.value)]
        return [self]

    def _tuple(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        items = self._items()
        if arguments[-1] is Ellipsis:
            return tuple(item._read(arguments[0]) for item in items)
        if len(items) != len(arguments):
            advice = f"Put them in [brackets], with commas between. {_DECIMAL_COMMA}"
            raise self.error(f"expected {len(arguments)} values, found {len(items)}", advice)
        return tuple(item._read(wanted) for item, wanted in zip(items, arguments, strict=True))

    def _choice(self, choices: tuple[Any, ...]) -> Any:
        text = self._text()
        for choice in choices:
            if spelling(str(choice)) == spelling(text) or (_DECIMAL.fullmatch(text) and float(text) == choice):
                return choice
        raise self.error(f"{quoted(text)} is not a choice here", f"Choose from: {', '.join(map(str, choices))}.")

    def _text(self) -> str:
        value = self.node.value
        if not isinstance(value, str):
            found = "list" if isinstance(value, list) else "section"
            raise self.error(f"expected one value, found a {found}", "Write one value, in quotes if it has brackets.")
        if self.node.plain and not value:
            raise self.error("has no value", "Give one (in quotes if it starts with #), or remove the line.")
        return value

    def _scalar(self, wanted: Any) -> Any:
        text = self._text()
        if wanted is str:
            return text
        if wanted is Path:
            if not text or "\0" in text:
                raise self.error(f"{quoted(text)} is not a path", "Name a file or a folder.")
            return self.path.absolute().parent / text
        if wanted is bool:
            if text.lower() not in _BOOLEANS:
                raise self.error(f"{quoted(text)} is neither true nor false", "Write true or false.")
            return _BOOLEANS[text.lower()]
        if wanted is bytes:
            try:
                return bytes.fromhex(text.lower().removeprefix("0x").replace(":", " "))
            except ValueError:
                raise self.error("not hexadecimal bytes", "Write two digits a byte, such as a5 01.") from None
        if wanted is not int and wanted is not float:
            raise TypeError(f"a setting cannot have the type {wanted!r}")
        if integer := _INTEGER.fullmatch(text):
            return wanted(int(text, 16 if integer["hex"] else 10))
        if wanted is float and _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
            return float(text)
        kind = "a whole number" if wanted is int else "a number"
        raise self.error(f"{quoted(text)} is not {kind}", _DECIMAL_COMMA if "," in text else f"Write {kind}, no unit.")

    def _within(self, value: Any, about: About) -> Any:
        low, high = about.minimum, about.maximum
        for number in value if isinstance(value, tuple) else (value,):
            if not isinstance(number, int | float):
                continue
            if (low is not None and number < low) or (high is not None and number > high):
                bounds = [
                    f"at {end} {bound:.12g}" for end, bound in (("least", low), ("most", high)) if bound is not None
                ]
                raise self.error(f"{number:.12g} is out of range", f"Use {' and '.join(bounds)}.")
        return value


def _missing(setting: Setting) -> SettingError:
    abouts = [about.text for about in get_args(setting.type) if isinstance(about, About)]
    return SettingError(setting.name, "missing", " ".join([f"Add `{setting.name}:`.", *abouts]))


def _unknown_key_advice(typed: str, known: dict[str, Setting]) -> str:
    if typed.isdigit():  # inside {braces}, `868,1` is a value and a key
        return _DECIMAL_COMMA
    if advice := lookalike_advice(typed):
        return advice
    if ":" in typed:
        return "Put a space after the colon."
    return suggest(typed, known)

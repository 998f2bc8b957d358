"""The shape of a YAML file, from which its JSON Schema and its reference are both made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from ...drivers.settings import About
from .yaml_file import Setting, settings_of


@dataclass(frozen=True)
class Section:
    """A place whose keys come from one or more settings types."""

    parts: tuple[Any, ...]
    #: What the entries are under each key that the loader leaves unread.
    entries: Mapping[str, "Section | Choice"] = field(default_factory=dict)

    @property
    def settings(self) -> list[Setting]:
        return [setting for part in self.parts for setting in settings_of(part).values()]


@dataclass(frozen=True)
class Choice:
    """A place where one key, such as `driver`, decides which further keys there are."""

    key: str
    common: Any
    variants: Mapping[str, Section]


@dataclass(frozen=True)
class Declared:
    """A setting's type without its wrappings."""

    type: Any
    about: About
    nullable: bool


def unwrap(wanted: Any) -> Declared:
    about, nullable = About(""), False
    while (origin := get_origin(wanted)) in (Annotated, Union, UnionType):
        if origin is Annotated:
            wanted, about = get_args(wanted)[:2]
        else:
            (wanted,) = (argument for argument in get_args(wanted) if argument is not NoneType)
            nullable = True
    return Declared(wanted, about, nullable)


def plain_default(setting: Setting) -> bool | float | str | None:
    """The default, if it is one value that a user could write."""
    default = setting.default
    if isinstance(default, bool | int | float):
        return default
    return str(default) or None if isinstance(default, str | Path) else None

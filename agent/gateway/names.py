"""Follows a name in the YAML to what it refers to."""

from collections.abc import Collection
from typing import TypeVar

from ...drivers.registry import Registry
from ...drivers.settings import KeyPath, SettingError
from ..service.text import quoted, suggest

T = TypeVar("T")


def same_name(typed: str, names: Collection[str]) -> str | None:
    """Letter case is forgiven where it leaves no doubt."""
    if typed in names:
        return typed
    alike = [name for name in names if name.casefold() == typed.casefold()]
    return alike[0] if len(alike) == 1 else None


def find_name(key: KeyPath, typed: str, names: Collection[str], what: str) -> str:
    if (name := same_name(typed, names)) is None:
        raise SettingError(key, f"there is no {what} named {quoted(typed)}", suggest(typed, names))
    return name


def find_plugin(key: KeyPath, typed: str, registry: Registry[T], what: str, others: Collection[str] = ()) -> type[T]:
    try:
        found = registry.load(typed) or registry.load(typed.lower().replace("_", "-"))
    except (ImportError, AttributeError) as error:
        raise SettingError(key, f"the {what} {quoted(typed)} does not load ({error})", "Install it again.") from None
    if found is None:
        advice = suggest(typed, [*others, *registry.names()])
        raise SettingError(key, f"there is no {what} named {quoted(typed)}", advice)
    return found

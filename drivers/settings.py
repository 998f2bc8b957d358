"""How a part declares its YAML settings. It sits here because drivers are the lowest layer that has any.

A settings type is a frozen, keyword-only dataclass. Each field is `Annotated[type, About(...)]`, and its type is
one of: `str`, `int`, `float`, `bool`, `bytes` (written in hex), `Path` (relative to the YAML file), a `Literal`,
`X | None`, `tuple[X, ...]` (one item needs no brackets), `tuple[X, Y]`, `dict[str, X]` or another settings type.
Rules that span fields go in `__post_init__`, which raises `SettingError`. The loader adds file and line.
"""

from dataclasses import dataclass

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class About:
    """What a setting means, and the range of a number. The configuration reference is generated from these."""

    text: str
    minimum: float | None = None
    maximum: float | None = None


class SettingError(ValueError):
    """A setting that cannot work. `key` is a field's name, or a path below the settings being checked."""

    def __init__(self, key: str | KeyPath, cause: str, suggestion: str) -> None:
        self.key: KeyPath = (key,) if isinstance(key, str) else key
        self.cause = cause
        self.suggestion = suggestion
        super().__init__(f"{'.'.join(map(str, self.key))}: {cause}. {suggestion}")


@dataclass(frozen=True, kw_only=True)
class NoSettings:
    """For a part that has nothing to set."""

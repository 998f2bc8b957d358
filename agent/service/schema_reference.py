"""Makes the tables of the configuration reference, in Markdown."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ...drivers.settings import About
from .schema_outline import Choice, Section, plain_default, unwrap
from .yaml_file import Entry, Setting

_WORDS = {str: "text", bytes: "hex bytes", Path: "path", bool: "true or false", int: "whole number", float: "number"}


def reference(title: str, outline: Section) -> str:
    blocks = [f"## {title}", _table(_own_rows(outline))]
    for setting in outline.settings:
        place = outline.entries.get(setting.name)
        if isinstance(place, Choice):
            blocks += _choice_blocks(setting.name, place)
        elif rows := list(_rows_below(setting, place, "")):
            blocks += f"### `{setting.name}{_steps(unwrap(setting.type).type)[0]}`", _table(rows)
    return "\n\n".join(blocks)


def _choice_blocks(name: str, choice: Choice) -> list[str]:
    blocks = [f"### `{name}.NAME`", _table(list(_all_rows(Section((choice.common,)), "")))]
    bare = []
    for variant_name, variant in choice.variants.items():
        rows = list(_all_rows(variant, ""))
        for key, entries in variant.entries.items():
            assert isinstance(entries, Section)
            rows += _all_rows(entries, f"{key}.NAME.")
        if rows:
            blocks += f"#### `{choice.key}: {variant_name}`", _table(rows)
        else:
            bare.append(f"`{variant_name}`")
    if bare:
        blocks += f"#### Any other `{choice.key}`", f"These take no further keys: {', '.join(bare)}."
    return blocks


def _own_rows(section: Section) -> list[str]:
    return [_row(setting, "") for setting in section.settings]


def _all_rows(section: Section, prefix: str) -> Iterator[str]:
    for setting in section.settings:
        yield _row(setting, prefix)
        yield from _rows_below(setting, None, f"{prefix}{setting.name}{_steps(unwrap(setting.type).type)[0]}.")


def _rows_below(setting: Setting, entries: Section | None, prefix: str) -> Iterator[str]:
    _, inner = _steps(unwrap(setting.type).type)
    if inner is not Entry and is_dataclass(inner):
        entries = Section((inner,))
    return _all_rows(entries or Section(()), prefix)


def _steps(wanted: Any) -> tuple[str, Any]:
    """How a key's path goes on to reach what the key holds, and the type of that."""
    if get_origin(wanted) is dict:
        return ".NAME", get_args(wanted)[1]
    return ("[]", get_args(wanted)[0]) if get_origin(wanted) is tuple else ("", wanted)


def _row(setting: Setting, prefix: str) -> str:
    declared, default = unwrap(setting.type), plain_default(setting)
    written = "" if default is None else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    value = _value(declared.type) + _range(declared.about)
    cells = (f"`{prefix}{setting.name}`", value, "required" if setting.required else written, declared.about.text)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _value(wanted: Any) -> str:
    origin, arguments = get_origin(wanted), get_args(wanted)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is dict:
        return f"{_value(arguments[1])} by name"
    if origin is tuple:
        return (
            f"{_value(arguments[0])}, {'one or a list' if arguments[-1] is Ellipsis else f'a list of {len(arguments)}'}"
        )
    return "section" if is_dataclass(wanted) else _WORDS[wanted]


def _range(about: About) -> str:
    low, high = about.minimum, about.maximum
    if low is None:
        return "" if high is None else f", up to {high:.12g}"
    return f", from {low:.12g}" if high is None else f", {low:.12g} to {high:.12g}"


def _table(rows: list[str]) -> str:
    return "\n".join(["| Key | Value | Default | Meaning |", "|---|---|---|---|", *rows])

"""Makes the JSON Schema that editors check a YAML against. Rules that span keys are left to the loader."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ...drivers.settings import About
from .schema_outline import Choice, Section, plain_default, unwrap
from .yaml_file import Entry, Setting

Schema = dict[str, Any]

#: An editor takes `12` and `no` for a number and a truth value, where the loader sees text.
_TEXT = ["string", "number", "boolean"]
_TYPES: dict[Any, list[str]] = {
    str: _TEXT,
    bytes: ["string", "number"],
    Path: ["string"],
    bool: ["boolean"],
    int: ["integer"],
    float: ["number"],
}


def json_schema(title: str, outline: Section) -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **_place(outline)}


def _place(place: Section | Choice) -> Schema:
    return _section(place) if isinstance(place, Section) else _choice(place)


def _section(section: Section) -> Schema:
    settings = section.settings
    required = [setting.name for setting in settings if setting.required]
    return {
        "type": ["object"] if required else ["object", "null"],
        "properties": {setting.name: _setting(setting, section.entries.get(setting.name)) for setting in settings},
        "required": required,
        "additionalProperties": False,
    }


def _choice(choice: Choice) -> Schema:
    common = _section(Section((choice.common,)))["properties"]
    # Any other name passes, since it may be a plugin's.
    common[choice.key]["examples"] = list(choice.variants)
    cases = []
    for name, variant in choice.variants.items():
        then = _section(variant)
        then["properties"] = dict.fromkeys(common, True) | then["properties"]
        for key, entries in variant.entries.items():
            then["properties"][key] = {"additionalProperties": _place(entries)}
        cases.append({"if": {"properties": {choice.key: {"const": name}}, "required": [choice.key]}, "then": then})
    return {"type": ["object"], "properties": common, "required": [choice.key], "allOf": cases}


def _setting(setting: Setting, entries: Section | Choice | None) -> Schema:
    declared = unwrap(setting.type)
    schema = {"description": declared.about.text, **_value(declared.type, declared.about, entries)}
    if (default := plain_default(setting)) is not None:
        schema["default"] = default
    if declared.nullable:
        key, null = ("enum", None) if "enum" in schema else ("type", "null")
        schema[key] = list(dict.fromkeys([*schema[key], null]))
    return schema


def _value(wanted: Any, about: About, entries: Section | Choice | None) -> Schema:
    origin, arguments = get_origin(wanted), get_args(wanted)
    if wanted is Entry:
        return _place(entries) if entries else {}
    if origin is Literal:
        return {"enum": [*arguments, *(int(it) for it in arguments if isinstance(it, str) and it.isdigit())]}
    if origin is dict:
        return {"type": ["object", "null"], "additionalProperties": _value(arguments[1], about, entries)}
    if origin is tuple:
        item = _value(arguments[0], about, entries)
        if arguments[-1] is not Ellipsis:
            return {"type": ["array"], "items": item, "minItems": len(arguments), "maxItems": len(arguments)}
        # One item needs no brackets.
        return {"type": ["array", *item.get("type", _TEXT)], "items": item, "if": {"type": "array"}, "else": item}
    if is_dataclass(wanted):
        return _section(Section((wanted,)))
    bounds = {"minimum": about.minimum, "maximum": about.maximum}
    return {"type": _TYPES[wanted], **{key: bound for key, bound in bounds.items() if bound is not None}}

"""Reads the `payloads` section, and follows the names that refer to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...drivers.payloads.format import PayloadFormat
from ...drivers.registry import FORMATS
from ...drivers.settings import KeyPath, SettingError
from ..service.yaml_file import Entry, settings_of
from .names import find_plugin, same_name
from .settings import PayloadSettings


@dataclass(frozen=True)
class PayloadConfig:
    format_type: type[PayloadFormat[Any]]
    settings: Any
    #: What decodes the contents of an envelope such as LoRaWAN.
    inner: "PayloadConfig | None" = None

    def build(self) -> PayloadFormat[Any]:
        built = self.format_type(self.settings)
        built.inner = self.inner.build() if self.inner else None
        return built


class PayloadCatalogue:
    """Every format that the file uses, by name. Each is built once here, to check its key files."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.configs: dict[str, PayloadConfig] = {}
        self.formats: dict[str, PayloadFormat[Any]] = {}
        self._entries = entries
        self._reading: set[str] = set()
        for name in entries:
            self._find((), name)

    def find(self, key: KeyPath, typed: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return None if typed is None else tuple(dict.fromkeys(self._find(key, name) for name in typed))

    def _find(self, key: KeyPath, typed: str) -> str:
        name = same_name(typed, self._entries) or typed.lower()
        if name in self._reading:
            raise SettingError(key, "this payload would contain itself", "Name another one.")
        if name in self.configs:
            return name
        if name in self._entries:
            self._read(name, self._entries[name])
            return name
        format_type = find_plugin(key, typed, FORMATS, "payload", self._entries)
        settings_type: Any = format_type.settings_type
        if required := [it.name for it in settings_of(settings_type).values() if it.required]:
            advice = f"Describe it under `payloads:` with `format: {name}` and `{required[0]}:`, and use that name."
            raise SettingError(key, f"the format {name} needs settings", advice)
        self._add(name, PayloadConfig(format_type, settings_type()))
        return name

    def _read(self, name: str, entry: Entry) -> None:
        self._reading.add(name)
        with entry.blamed():
            format_type = find_plugin(("format",), entry.peek(PayloadSettings, "format"), FORMATS, "format")
            _, settings = entry.read_parts(PayloadSettings, format_type.settings_type)
            inner = getattr(settings, "payload", None)
            inner_config = self.configs[self._find(("payload",), inner)] if inner else None
            self._add(name, PayloadConfig(format_type, settings, inner_config))
        self._reading.remove(name)

    def _add(self, name: str, config: PayloadConfig) -> None:
        self.formats[name] = config.build()
        self.configs[name] = config

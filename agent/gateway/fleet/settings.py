"""The top-level YAML keys of this part."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ....drivers.settings import About, SettingError
from ...federation.key_files import read_key

if TYPE_CHECKING:
    from ..config import Config


@dataclass(frozen=True, kw_only=True)
class FederationSettings:
    aggregator_key: Annotated[Path, About("The fleet's aggregator.pub. Only models that it vouches for are used.")]

    def public_key(self) -> bytes:
        return read_key(("federation", "aggregator_key"), self.aggregator_key, "public")


@dataclass(frozen=True, kw_only=True)
class FleetSettings:
    federation: Annotated[FederationSettings | None, About("Learn together with a fleet. Default: alone.")] = None

    def check(self, config: "Config") -> None:
        """Raise `SettingError` for what does not go with the rest of the file."""
        if not self.federation:
            return
        if not config.settings.mqtt:
            raise SettingError("federation", "this travels over MQTT, but no broker is set", "Add `mqtt:`.")
        if config.settings.schedule.policy != "pnn":
            raise SettingError("federation", "only the `pnn` policy learns", "Remove this, or `schedule.policy`.")
        self.federation.public_key()

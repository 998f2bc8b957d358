"""The top-level YAML keys of this part."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ....drivers.settings import About, SettingError
from ...federation.economy.settings import Limits
from ...federation.key_files import read_key

if TYPE_CHECKING:
    from ..config import Config


@dataclass(frozen=True, kw_only=True)
class OwnLimits(Limits):
    cpufreq: Annotated[
        Path | None, About("A cpufreq policy folder whose clock may be lowered. Default: the trainer rests instead.")
    ] = None
    transmit_command: Annotated[
        tuple[str, ...], About("Words that set the uplink's power, one of them {dbm} or {mbm}. Default: only advise.")
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.transmit_command and not {"{dbm}", "{mbm}"} & set(self.transmit_command[1:]):
            advice = 'List its words, such as [iw, dev, wlan0, set, txpower, limit, "{mbm}"].'
            raise SettingError("transmit_command", "no word of it stands for the power", advice)


@dataclass(frozen=True, kw_only=True)
class FederationSettings:
    aggregator_key: Annotated[Path, About("The fleet's aggregator.pub. Only models that it vouches for are used.")]
    limits: Annotated[OwnLimits, About("What rounds may ask of this gateway, and what that costs it.")] = OwnLimits()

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

"""The interface between the gateway and one radio module."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from .packet import Packet
from .settings import NoSettings

SettingsT = TypeVar("SettingsT")
ModeT = TypeVar("ModeT")


class RadioError(Exception):
    """The module is missing, mute or misbehaving. The gateway closes the radio and opens it again."""


class RefusedError(RadioError):
    """The module works but cannot do what was asked. The message says why, and what to change."""


class Host(Protocol):
    """The gateway, as a driver sees it."""

    @property
    def state_dir(self) -> Path:
        """A private folder for what this radio must remember. It may not exist yet."""

    def heard(self, packet: Packet) -> None: ...

    def dropped(self, reason: str) -> None:
        """Count something that was thrown away. `reason` is a fixed word or two, such as `bad_checksum`."""

    def failed(self, error: RadioError) -> None:
        """Report trouble noticed between calls, such as an unplugged or rebooted module."""


class Radio(ABC, Generic[SettingsT, ModeT]):
    """One module. The gateway makes one call at a time, and after a `RadioError` starts over with a new instance.

    A driver provides `open`, `listen`, `rest` and `close`. The rest has defaults.
    """

    #: `lora`, `zigbee`, `rfid` or `ble`.
    kind: ClassVar[str]
    #: The keys of this radio in the YAML, and of each of its modes.
    settings_type: ClassVar[type[Any]] = NoSettings
    mode_type: ClassVar[type[Any]] = NoSettings
    #: Formats tried when the YAML names no `payload`.
    default_payloads: ClassVar[tuple[str, ...]] = ()
    #: Whether the radio stays on unless the YAML says otherwise.
    always_on: ClassVar[bool] = False
    #: Whether the module draws its full power at rest too, so that only a power line turns it off.
    rests_powered: ClassVar[bool] = False
    #: A first guess at the time a switch takes. The gateway measures the real one.
    switch_s: ClassVar[float] = 0.05
    #: The same bytes from the same sender within this time, with no counter, are one reading.
    retry_window_s: ClassVar[float] = 3.0
    #: Whether each repeat restarts that window, as for a tag that stays in a reader's field.
    repeats_extend_window: ClassVar[bool] = False
    #: Whether packets come with an address. If not, only a payload can say who sent it.
    names_senders: ClassVar[bool] = True
    #: Whether strangers may be people, and so are recorded only if they speak a sensor format.
    hears_passers_by: ClassVar[bool] = False

    def __init__(self, settings: SettingsT, modes: Sequence[ModeT], host: Host) -> None:
        self.settings = settings
        #: Every mode that `listen` may be given. Empty if the YAML lists none.
        self.modes = modes
        self.host = host
        #: The mode that packets belong to. `listen` sets it once the old mode can deliver no more.
        self.mode: ModeT | None = None

    @classmethod
    def check(cls, settings: SettingsT, modes: Mapping[str, ModeT]) -> None:
        """Raise `SettingError` for what the module cannot do, untouched. A mode's key is `("modes", name, key)`."""

    @classmethod
    def parse_address(cls, text: str) -> str:
        """Turn an address as a person types it into the form in `Packet.address`, or raise `ValueError`."""
        return text

    @classmethod
    @abstractmethod
    def power_mw(cls, settings: SettingsT, mode: ModeT | None) -> float:
        """What the module draws while listening in `mode`."""

    @classmethod
    def send_power_mw(cls, settings: SettingsT, mode: ModeT | None) -> float:
        """What the module draws while it transmits a downlink."""
        return cls.power_mw(settings, mode)

    @abstractmethod
    async def open(self) -> str:
        """Find the module, leave it at rest, and return its firmware version."""

    @abstractmethod
    async def listen(self, mode: ModeT | None) -> None:
        """Return once the module is listening in `mode`. `None` keeps the module's present settings."""

    @abstractmethod
    async def rest(self) -> None:
        """Return once the module has stopped listening and draws as little as it can."""

    @abstractmethod
    async def close(self) -> None:
        """Let go of the module. Safe at any time, after a failed `open` too, and never raises."""

    async def probe(self) -> None:
        """Raise `RadioError` if a listening module no longer works. Called when it has been quiet for a while."""

    async def prepare_send(self, size: int) -> tuple[float | None, float]:
        """The frequency in MHz and the airtime in seconds of sending `size` bytes now, for the duty cycle.

        The frequency is `None` in a band with no such limit. Raises `RefusedError` if the module cannot send that.
        """
        raise RefusedError("this radio cannot send")

    async def send(self, data: bytes, address: str | None) -> None:
        """Transmit in the present mode, and return listening again. Raises `RefusedError` if it did not get through."""
        raise RefusedError("this radio cannot send")

    async def command(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Carry out a request particular to this kind of radio, such as opening a ZigBee network for joining."""
        raise RefusedError(f"this radio has no command {name!r}")

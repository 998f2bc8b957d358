"""The power, reset and multiplexer lines that the YAML names."""

from collections.abc import Mapping
from contextlib import suppress

from ...drivers.radio import RadioError
from ...firmware_bridge.lines import GpioLine, Line, ModemLine
from ...firmware_bridge.link import LinkError
from .settings import LineSettings


class Wiring:
    """A line is opened when first set, and again after a failure, so that a missing one stops only its radio."""

    def __init__(self, settings: Mapping[str, LineSettings]) -> None:
        self._settings = settings
        self._open: dict[str, Line] = {}

    def set(self, name: str, active: bool) -> None:
        try:
            if name in self._open:
                self._open[name].set(active)
            else:
                self._open[name] = _open_line(self._settings[name], active)
        except LinkError as error:
            self._close(name)
            raise RadioError(f"line {name}: {error}") from error

    def configure(self, settings: Mapping[str, LineSettings]) -> None:
        for name in [name for name in self._open if settings.get(name) != self._settings[name]]:
            self._close(name)
        self._settings = settings

    def _close(self, name: str) -> None:
        if line := self._open.pop(name, None):
            with suppress(LinkError):
                line.close()


def _open_line(settings: LineSettings, active: bool) -> Line:
    if settings.chip is not None and settings.offset is not None:
        return GpioLine(settings.chip, settings.offset, active_low=settings.active_low, active=active)
    assert settings.port is not None
    assert settings.signal is not None
    return ModemLine(settings.port, settings.signal, active_low=settings.active_low, active=active)

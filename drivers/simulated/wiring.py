"""Connects RTS and DTR lines to emulators, since a pseudo-terminal has no such pins."""

from collections.abc import Callable, Mapping

from ...firmware_bridge.lines import ModemLine


def wire(patch: Callable[[object, str, object], None], pins: Mapping[tuple[str, str], Callable[[bool], None]]) -> None:
    """Tell `pins[port, "rts" or "dtr"]` whenever it is asserted or not. `patch` is pytest's `monkeypatch.setattr`."""

    def drive(line: ModemLine, fd: int, asserted: bool) -> None:
        pins[line.port, line.signal](asserted)

    patch(ModemLine, "drive", drive)

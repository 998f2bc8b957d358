"""What bleak leaves out: noticing that BlueZ, its bus or the adapter has gone, and resetting the adapter."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbus_fast import BusType, Message, MessageType, Variant, unpack_variants
from dbus_fast.aio import MessageBus

from .radio import RadioError

_BLUEZ, _ADAPTER, _DEVICE = "org.bluez", "org.bluez.Adapter1", "org.bluez.Device1"
_BUS = "org.freedesktop.DBus"
_PROPERTIES, _OBJECTS = f"{_BUS}.Properties", f"{_BUS}.ObjectManager"
_ADVICE = {
    f"{_BUS}.Error.ServiceUnknown": "BlueZ is not running. Install bluez, and run `systemctl start bluetooth`",
    f"{_BUS}.Error.AccessDenied": "this user may not use BlueZ. Add it to the group bluetooth",
    "org.bluez.Error.Blocked": "the adapter is blocked. Run `rfkill unblock bluetooth`",
}


class Adapter:
    """Has a connection of its own to the system bus. No method has a timeout."""

    def __init__(self, lost: Callable[[RadioError], None]) -> None:
        self._lost = lost
        self._bus = MessageBus(bus_type=BusType.SYSTEM)
        self._watcher: asyncio.Task[None] | None = None
        self._path = ""
        self._resetting = False
        self.name = ""
        self.version = "BlueZ"
        #: The properties of each device that BlueZ remembered from before, by path.
        self.remembered: dict[str, dict[str, Any]] = {}

    async def find(self, wanted: str | None) -> None:
        """Choose an adapter, by name or address if `wanted`, and power it."""
        await self._bus.connect()
        self._bus.add_message_handler(self._notice)
        for rule in (
            f"member='NameOwnerChanged',arg0='{_BLUEZ}'",
            f"sender='{_BLUEZ}',member='PropertiesChanged',arg0='{_ADAPTER}'",
            f"sender='{_BLUEZ}',member='InterfacesRemoved'",
        ):
            await self._call(Message(_BUS, "/org/freedesktop/DBus", _BUS, "AddMatch", signature="s", body=[rule]))
        objects = unpack_variants(await self._call(Message(_BLUEZ, "/", _OBJECTS, "GetManagedObjects")))[0]
        self._path = _choose({path: parts[_ADAPTER] for path, parts in objects.items() if _ADAPTER in parts}, wanted)
        self.name = self._path.rpartition("/")[2]
        self.remembered = {path: parts[_DEVICE] for path, parts in objects.items() if _DEVICE in parts}
        properties = objects[self._path][_ADAPTER]
        # Unless configured otherwise, BlueZ gives its own version as the adapter's.
        if found := re.fullmatch(r"usb:v1D6Bp0246d([0-9A-F]{2})([0-9A-F]{2})", properties.get("Modalias", "")):
            self.version = f"BlueZ {int(found[1], 16)}.{int(found[2], 16)}"
        if not properties.get("Powered"):
            await self._power(True)
        self._watcher = asyncio.create_task(self._watch_bus())

    async def is_discovering(self) -> bool:
        message = Message(_BLUEZ, self._path, _PROPERTIES, "Get", signature="ss", body=[_ADAPTER, "Discovering"])
        return bool((await self._call(message))[0].value)

    async def reset(self) -> None:
        self._resetting = True
        try:
            await self._power(False)
            await self._power(True)
        finally:
            self._resetting = False

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        self._bus.remove_message_handler(self._notice)
        self._bus.disconnect()

    async def _power(self, on: bool) -> None:
        body = [_ADAPTER, "Powered", Variant("b", on)]
        await self._call(Message(_BLUEZ, self._path, _PROPERTIES, "Set", signature="ssv", body=body))

    async def _call(self, message: Message) -> list[Any]:
        reply = await self._bus.call(message)
        if reply.message_type is MessageType.ERROR:
            other = f"BlueZ refused {message.member} ({reply.error_name}). See `rfkill` and `journalctl -u bluetooth`"
            raise RadioError(_ADVICE.get(reply.error_name or "", other))
        return reply.body

    async def _watch_bus(self) -> None:
        with suppress(Exception):  # whatever broke the connection
            await self._bus.wait_for_disconnect()  # type: ignore[no-untyped-call]
        self._lost(RadioError("the system bus went away"))

    def _notice(self, message: Message) -> None:
        if message.message_type is not MessageType.SIGNAL or not self._watcher:
            return
        member, body = (message.member, message.signature), message.body
        if member == ("NameOwnerChanged", "sss"):
            self._lost(RadioError("BlueZ stopped. See `journalctl -u bluetooth`"))
        elif member == ("InterfacesRemoved", "oas") and body[0] == self._path and _ADAPTER in body[1]:
            self._lost(RadioError(f"the adapter {self.name} was unplugged"))
        elif member == ("PropertiesChanged", "sa{sv}as") and message.path == self._path:
            powered = body[1].get("Powered")
            if powered is not None and not powered.value and not self._resetting:
                self._lost(RadioError(f"the adapter {self.name} was switched off"))


def _choose(adapters: dict[str, dict[str, Any]], wanted: str | None) -> str:
    names = {path: (path.rpartition("/")[2], adapter.get("Address", "").lower()) for path, adapter in adapters.items()}
    fitting = [
        path
        for path, adapter in adapters.items()
        if "central" in adapter.get("Roles", ["central"]) and (wanted is None or wanted.lower() in names[path])
    ]
    if not fitting:
        present = ", ".join(sorted(name for name, _ in names.values())) or "none"
        raise RadioError(f"there is no Bluetooth LE adapter {wanted or 'here'} (found: {present}). Plug it in")
    return min(fitting, key=lambda path: (not adapters[path].get("Powered"), path))

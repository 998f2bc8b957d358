"""BlueZ with one adapter, on a private bus. It models the D-Bus interface, not a controller's timing."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from .air import Air, Channel, Transmission
from .emulator import Emulator, Keys
from .private_bus import PrivateBus

BLE = Channel("ble")
EXAMPLE_ADDRESS = "A4:C1:38:00:00:01"
_ADAPTER, _DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
_PROPERTIES, _OBJECTS = "org.freedesktop.DBus.Properties", "org.freedesktop.DBus.ObjectManager"
_FORGET_S = 30.0
_RSSI_STEP_DB = 8

Properties = dict[str, Variant]


class _Refusal(Exception):
    """Its argument is the name of a BlueZ error."""


class BlueZEmulator(Emulator):
    """`reboot`, `in_progress`, `stuck` and `silent_scan` are events. The last two end with a reset and a new scan."""

    faults = ("silence", "reboot", "unplug", "bluez_dies", "bus_dies", "in_progress", "stuck", "silent_scan")

    def __init__(self, air: Air, path: Path) -> None:
        super().__init__(air, path)
        self.adapter_resets = 0
        self._daemon: PrivateBus | None = None
        self._bus: MessageBus | None = None
        self._index = 0
        self._adapter_on = True
        self._scanners: set[str] = set()
        self._filter: Properties = {}
        self._devices: dict[str, tuple[float, Properties]] = {}

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    @property
    def environment(self) -> dict[str, str]:
        return {"DBUS_SYSTEM_BUS_ADDRESS": self._private_bus.address}

    def channel_for(self, keys: Keys) -> Channel:
        return BLE

    def example(self, keys: Keys, number: int) -> Transmission:
        data = bytes([0x40, 0x00, number % 256, 0x02]) + ((2000 + number) % 0x8000).to_bytes(2, "little")
        return Transmission(BLE, data, EXAMPLE_ADDRESS, "service:fcd2")

    async def start(self) -> None:
        self._daemon = PrivateBus()
        try:
            await self._daemon.start()
            await self._run_bluez()
        except BaseException:
            await self._daemon.remove()
            raise
        await super().start()

    async def stop(self) -> None:
        await self._end_bluez()
        await self._private_bus.remove()
        await super().stop()

    def power(self, on: bool) -> None:
        was_present = self._present
        super().power(on)
        self._announce_adapter(was_present)

    async def inject(self, fault: str) -> None:
        was_present = self._present
        await super().inject(fault)
        self._announce_adapter(was_present)
        if fault == "bus_dies":
            await self._private_bus.stop()
        if fault in ("reboot", "bluez_dies", "bus_dies"):
            await self._end_bluez()
        if fault == "reboot":
            await self.clear(fault)
        self._retune()

    async def clear(self, fault: str) -> None:
        if fault not in self.active_faults:
            return
        was_present = self._present
        await super().clear(fault)
        self._index += fault == "unplug"  # it returns under another name
        self._announce_adapter(was_present)
        if fault == "bus_dies":
            await self._private_bus.start()
        if not self._bus and not self.active_faults & {"bluez_dies", "bus_dies"}:
            await self._run_bluez()
        self._retune()

    def hear(self, transmission: Transmission) -> None:
        address, now = transmission.address or EXAMPLE_ADDRESS, time.monotonic()
        self._forget_devices(before=now - _FORGET_S)
        path = self._device_path(address)
        heard = {"RSSI": Variant("n", round(transmission.rssi_dbm)), **_payload(transmission)}
        _, known = self._devices.pop(path, (now, {}))
        self._devices[path] = now, known
        if known:
            self.change_device(address, {name: new for name, new in heard.items() if self._signals(name, known, new)})
            return
        known |= {"Address": Variant("s", address), "Alias": Variant("s", address.replace(":", "-"))}
        known |= {"Adapter": Variant("o", self._adapter_path), **heard}
        self._signal("/", _OBJECTS, "InterfacesAdded", "oa{sa{sv}}", [path, {_DEVICE: known}])

    def change_device(self, address: str, changed: Properties, invalidated: tuple[str, ...] = ()) -> None:
        """Signal a change to a known device, as BlueZ does for a new name or signal strength too."""
        path = self._device_path(address)
        properties = self._devices[path][1]
        properties |= changed
        for name in invalidated:
            properties.pop(name, None)
        if changed or invalidated:
            self._signal(path, _PROPERTIES, "PropertiesChanged", "sa{sv}as", [_DEVICE, changed, list(invalidated)])

    @property
    def _private_bus(self) -> PrivateBus:
        if self._daemon is None:
            raise RuntimeError("start the emulator first")
        return self._daemon

    @property
    def _present(self) -> bool:
        return self.powered and "unplug" not in self.active_faults

    @property
    def _adapter_path(self) -> str:
        return f"/org/bluez/hci{self._index}"

    def _device_path(self, address: str) -> str:
        return f"{self._adapter_path}/dev_{address.replace(':', '_')}"

    def _adapter(self) -> Properties:
        return {
            "Address": Variant("s", "00:1A:7D:DA:71:13"),
            "Modalias": Variant("s", "usb:v1D6Bp0246d0542"),
            "Roles": Variant("as", ["central", "peripheral"]),
            "Powered": Variant("b", self._adapter_on),
            "Discovering": Variant("b", bool(self._scanners)),
        }

    def _signals(self, name: str, known: Properties, new: Variant) -> bool:
        if name not in known:
            return True
        if name == "RSSI":
            return bool(abs(new.value - known[name].value) >= (1 if "RSSI" in self._filter else _RSSI_STEP_DB))
        return new != known[name] or self._filter.get("DuplicateData") == Variant("b", True)

    def _forget_devices(self, before: float) -> None:
        while self._devices and self._devices[path := next(iter(self._devices))][0] < before:
            del self._devices[path]
            self._signal("/", _OBJECTS, "InterfacesRemoved", "oas", [path, [_DEVICE]])

    async def _run_bluez(self) -> None:
        self._bus = await MessageBus(self._private_bus.address).connect()
        self._bus.add_message_handler(self._handle)
        rule = "member='NameOwnerChanged',arg2=''"
        bus = "org.freedesktop.DBus"
        await self._bus.call(Message(bus, "/org/freedesktop/DBus", bus, "AddMatch", signature="s", body=[rule]))
        await self._bus.request_name("org.bluez")
        self._announce_adapter(was_present=False)

    async def _end_bluez(self) -> None:
        bus, self._bus = self._bus, None
        self._end_scans()
        self._devices.clear()
        if bus:
            bus.disconnect()
            with suppress(EOFError, OSError):
                await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]

    def _announce_adapter(self, was_present: bool) -> None:
        if self._present and not was_present:
            self._signal(
                "/", _OBJECTS, "InterfacesAdded", "oa{sa{sv}}", [self._adapter_path, {_ADAPTER: self._adapter()}]
            )
        elif was_present and not self._present:
            self._end_scans()
            self._forget_devices(before=float("inf"))
            self._signal("/", _OBJECTS, "InterfacesRemoved", "oas", [self._adapter_path, [_ADAPTER]])

    def _signal(self, path: str, interface: str, member: str, signature: str, body: list[Any]) -> None:
        if self._bus and self._bus.connected:
            self._bus.send(Message.new_signal(path, interface, member, signature, body))

    def _handle(self, message: Message) -> Message | bool:
        if message.message_type is not MessageType.METHOD_CALL:
            if message.member == "NameOwnerChanged":  # a client's scan ends with the client
                self._scanners.discard(message.body[0])
                self._retune()
            return False
        if "silence" in self.active_faults:
            return True
        if message.member == "GetManagedObjects":
            objects = {path: {_DEVICE: properties} for path, (_, properties) in self._devices.items()}
            objects |= {self._adapter_path: {_ADAPTER: self._adapter()}} if self._present else {}
            return Message.new_method_return(message, "a{oa{sa{sv}}}", [objects])
        if not self._present or message.path != self._adapter_path:
            return False
        if message.member == "Get":
            return Message.new_method_return(message, "v", [self._adapter()[message.body[1]]])
        try:
            self._carry_out(message)
        except _Refusal as refusal:
            return Message.new_error(message, f"org.bluez.Error.{refusal}", str(refusal))
        finally:
            self._retune()
        return Message.new_method_return(message)

    def _carry_out(self, message: Message) -> None:
        client = message.sender or ""
        if message.member == "Set" and message.body[1] == "Powered":
            self._switch_adapter(message.body[2].value)
        elif not self._adapter_on:
            raise _Refusal("NotReady")
        elif message.member == "SetDiscoveryFilter":
            self._filter = message.body[0]
        elif message.member == "StartDiscovery":
            if client in self._scanners:
                raise _Refusal("InProgress")
            self._scanners.add(client)
            self.active_faults.discard("silent_scan")
        elif message.member == "StopDiscovery":
            self._stop_discovery(client)
        else:
            raise _Refusal("NotSupported")

    def _stop_discovery(self, client: str) -> None:
        if client not in self._scanners:
            raise _Refusal("Failed")
        self._scanners.remove(client)
        if self.active_faults & {"in_progress", "stuck"}:
            self.active_faults.discard("in_progress")
            raise _Refusal("InProgress")
        if not self._scanners:
            self._retune()
            for _, properties in self._devices.values():
                if "RSSI" in properties:
                    self.change_device(properties["Address"].value, {}, ("RSSI",))

    def _switch_adapter(self, on: bool) -> None:
        self._adapter_on = on
        if not on:
            self.adapter_resets += 1
            self._end_scans()
        changed = [_ADAPTER, {"Powered": Variant("b", on)}, []]
        self._signal(self._adapter_path, _PROPERTIES, "PropertiesChanged", "sa{sv}as", changed)

    def _end_scans(self) -> None:
        self._scanners.clear()
        self.active_faults -= {"stuck", "silent_scan"}
        self._retune()

    def _retune(self) -> None:
        deaf = self.active_faults & {"silence", "stuck", "silent_scan"}
        self.tune(BLE if self._scanners and not deaf else None)


def _payload(transmission: Transmission) -> Properties:
    kind, _, key = transmission.content.partition(":")
    data = Variant("ay", transmission.data)
    if kind == "manufacturer":
        return {"ManufacturerData": Variant("a{qv}", {int(key, 16): data})}
    if kind != "service":
        raise ValueError("a Bluetooth transmission's content is like service:fcd2 or manufacturer:0499")
    return {"ServiceData": Variant("a{sv}", {f"0000{key}-0000-1000-8000-00805f9b34fb" if len(key) == 4 else key: data})}

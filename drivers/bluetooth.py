"""Bluetooth LE advertisements, through bleak and BlueZ."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from .packet import Packet
from .payloads.addresses import hex_address
from .payloads.layout import service_content
from .radio import Host, Radio, RadioError
from .settings import About, NoSettings, SettingError

if TYPE_CHECKING:
    from bleak import BleakScanner
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

    from .bluez_adapter import Adapter

_NO_RSSI = -127
_IN_PROGRESS = "org.bluez.Error.InProgress"
_START_RETRY_S = 0.1
_CLOSE_S = 1.0
_MAX_REMEMBERED = 4096


@dataclass(frozen=True, kw_only=True)
class BluetoothSettings:
    adapter: Annotated[str | None, About("Which adapter, such as hci1, or its address. The first, if left out.")] = None

    def __post_init__(self) -> None:
        if self.adapter is not None and not re.fullmatch(r"hci\d+|(\w\w:){5}\w\w", self.adapter.lower(), re.ASCII):
            raise SettingError("adapter", "not an adapter", "Write hci0, or an address from `bluetoothctl list`.")


class Bluetooth(Radio[BluetoothSettings, NoSettings]):
    """Resting really ends the scan, so that a budget holds. The races that this invites are mended by a reset."""

    kind = "ble"
    settings_type = BluetoothSettings
    default_payloads = ("bthome", "ruuvi", "eddystone-tlm", "ibeacon")
    hears_passers_by = True
    switch_s = 0.02
    #: bleak has no timeouts of its own.
    answer_s = 5.0
    #: A scan can go deaf with no sign, so one that has heard nothing for this long is started again.
    silence_s = 90.0

    _scanner: "BleakScanner"
    _adapter: "Adapter"

    def __init__(self, settings: BluetoothSettings, modes: Sequence[NoSettings], host: Host) -> None:
        super().__init__(settings, modes, host)
        self._connected = False
        self._scanning = False
        self._error: RadioError | None = None
        self._last_sign_of_life = 0.0
        self._signalled: dict[tuple[str, str], object] = {}

    @classmethod
    def parse_address(cls, text: str) -> str:
        return bytes.fromhex(hex_address(text, "a Bluetooth address", "A4:C1:38:00:00:01")).hex(":").upper()

    @classmethod
    def power_mw(cls, settings: BluetoothSettings, mode: NoSettings | None) -> float:
        return 100.0

    async def open(self) -> str:
        from bleak import BleakScanner

        from .bluez_adapter import Adapter

        async with self._asking("finding the adapter"):
            self._adapter = Adapter(self._fail)
            self._connected = True
            await self._adapter.find(self.settings.adapter)
        # Unless asked, BlueZ signals neither an unchanged payload nor a change of less than 8 dB.
        self._scanner = BleakScanner(
            self._detected, bluez={"adapter": self._adapter.name, "filters": {"DuplicateData": True, "RSSI": _NO_RSSI}}
        )
        return self._adapter.version

    async def listen(self, mode: NoSettings | None) -> None:
        self.mode = mode
        if self._scanning:
            return
        async with self._asking("starting a scan"):
            if not await self._try_start():
                await asyncio.sleep(_START_RETRY_S)  # the kernel may still be ending the last scan
                if not await self._try_start():
                    await self._adapter.reset()
                    await self._scanner.start()
        self._scanning, self._last_sign_of_life = True, time.monotonic()

    async def rest(self) -> None:
        if not self._scanning:
            return
        self._scanning = False
        async with self._asking("ending a scan"):
            try:
                await self._scanner.stop()
            except Exception as error:
                if not _is_in_progress(error):
                    raise
                await self._adapter.reset()  # bleak's own repair failed, and no later scan would hear anything

    async def probe(self) -> None:
        async with self._asking("checking the scan"):
            discovering = await self._adapter.is_discovering()
        if self._scanning and (not discovering or time.monotonic() - self._last_sign_of_life > self.silence_s):
            await self.rest()
            await self.listen(self.mode)

    async def close(self) -> None:
        self._error = self._error or RadioError("the radio is closed")
        scanning, connected, self._scanning, self._connected = self._scanning, self._connected, False, False
        if connected:
            with suppress(Exception):
                self._adapter.close()
        if scanning:
            with suppress(Exception):
                async with asyncio.timeout(_CLOSE_S):
                    await self._scanner.stop()

    async def _try_start(self) -> bool:
        try:
            await self._scanner.start()
        except Exception as error:
            if _is_in_progress(error):
                return False
            raise
        return True

    @asynccontextmanager
    async def _asking(self, doing: str) -> AsyncIterator[None]:
        if self._error:
            raise RadioError(str(self._error))
        try:
            async with asyncio.timeout(self.answer_s):
                yield
        except RadioError:
            raise
        except TimeoutError:
            raise RadioError(f"BlueZ did not answer while {doing}. Try `systemctl restart bluetooth`") from None
        except OSError as error:
            raise RadioError(
                f"the system bus cannot be reached ({error.strerror}). Start dbus and bluetooth"
            ) from error
        except Exception as error:  # bleak and dbus-fast raise many kinds, with no common base
            raise RadioError(f"BlueZ failed while {doing}: {error or type(error).__name__}") from error

    def _fail(self, error: RadioError) -> None:
        if not self._error:
            self._error = error
            self.host.failed(error)

    def _detected(self, device: "BLEDevice", advertisement: "AdvertisementData") -> None:
        if advertisement.rssi == _NO_RSSI or self._error:
            return
        at = self._last_sign_of_life = time.monotonic()
        path, properties = advertisement.platform_data
        found: list[tuple[str, bytes]] = []
        if self._is_news(path, properties, "ServiceData"):
            found += [(service_content(uuid), data) for uuid, data in advertisement.service_data.items()]
        if self._is_news(path, properties, "ManufacturerData"):
            found += [(f"manufacturer:{maker:04x}", data) for maker, data in advertisement.manufacturer_data.items()]
        for content, data in found:
            self.host.heard(Packet(data, device.address.upper(), content, advertisement.rssi, at=at, mode=self.mode))

    def _is_news(self, path: str, properties: dict[str, Any], name: str) -> bool:
        """bleak calls back with its cache at any change. A payload that was signalled again is a new object in it."""
        payloads = properties.get(name)
        if not payloads:
            return False
        previous = self._signalled.pop((path, name), None)
        self._signalled[path, name] = payloads
        if len(self._signalled) > _MAX_REMEMBERED:
            del self._signalled[next(iter(self._signalled))]
        if previous is None:
            return bool(payloads != self._adapter.remembered.get(path, {}).get(name))
        return payloads is not previous


def _is_in_progress(error: Exception) -> bool:
    return getattr(error, "dbus_error", None) == _IN_PROGRESS

import fcntl
import struct
import sys
import termios
from contextlib import closing
from unittest.mock import create_autospec

import gpiod
import pytest
from gpiod.line import Direction, Value

from modegate.drivers.simulated.wiring import wire
from modegate.firmware_bridge.errors import LinkError
from modegate.firmware_bridge.lines import GpioLine, ModemLine


@pytest.fixture
async def bench(start_bench):
    return await start_bench("pn532")


@pytest.fixture
def port(bench):
    return bench.emulator.settings["port"]


@pytest.mark.parametrize(("signal", "pin"), [("rts", termios.TIOCM_RTS), ("dtr", termios.TIOCM_DTR)])
def test_a_modem_line_changes_its_own_pin_only(port, monkeypatch, signal, pin):
    calls = []
    monkeypatch.setattr(fcntl, "ioctl", lambda fd, request, bits: calls.append((request, *struct.unpack("I", bits))))
    with closing(ModemLine(port, signal)) as line:
        line.set(True)
    assert calls == [(termios.TIOCMBIC, pin), (termios.TIOCMBIS, pin)]


def test_active_low_inverts(port, monkeypatch):
    levels = []
    wire(monkeypatch.setattr, {(port, "rts"): levels.append})
    with closing(ModemLine(port, "rts", active_low=True)) as line:
        line.set(True)
    assert levels == [True, False]


async def test_a_line_is_put_back_after_the_radio_opens_the_same_port(bench, port, monkeypatch):
    levels = []
    wire(monkeypatch.setattr, {(port, "dtr"): levels.append})
    with closing(ModemLine(port, "dtr")):
        await bench.open()
    assert levels == [False, False]


async def test_a_line_follows_its_adapter_through_replugging(bench, port, monkeypatch):
    # A terminal whose other end has gone refuses this call, as an unplugged adapter does.
    monkeypatch.setattr(ModemLine, "drive", lambda line, fd, asserted: fcntl.ioctl(fd, termios.TIOCOUTQ, bytes(4)))
    with closing(ModemLine(port, "dtr")) as line:
        await bench.emulator.inject("unplug")
        with pytest.raises(LinkError, match="does not exist"):
            line.set(True)
        await bench.emulator.clear("unplug")
        line.set(True)


def test_a_port_with_no_pins_says_so(port):
    with pytest.raises(LinkError, match="has no DTR pin"):
        ModemLine(port, "dtr")


def test_a_gpio_line_is_claimed_at_its_first_level(monkeypatch):
    request = create_autospec(gpiod.LineRequest, instance=True)
    request_lines = create_autospec(gpiod.request_lines, return_value=request)
    monkeypatch.setattr(gpiod, "request_lines", request_lines)
    with closing(GpioLine("gpiochip0", 17, active_low=True)) as line:
        line.set(True)
    settings = gpiod.LineSettings(Direction.OUTPUT, active_low=True, output_value=Value.INACTIVE)
    request_lines.assert_called_once_with("/dev/gpiochip0", {17: settings}, consumer="modegate")
    request.set_value.assert_called_once_with(17, Value.ACTIVE)
    request.release.assert_called_once_with()


def test_a_missing_chip_or_library_is_named_with_the_cure(tmp_path, monkeypatch):
    with pytest.raises(LinkError, match=r"line 17 of .*chip9 cannot be claimed.*gpioinfo"):
        GpioLine(str(tmp_path / "chip9"), 17)
    monkeypatch.setitem(sys.modules, "gpiod", None)
    with pytest.raises(LinkError, match=r"modegate\[gpio\]"):
        GpioLine(str(tmp_path / "chip9"), 17)

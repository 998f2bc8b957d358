import asyncio
import errno
from unittest.mock import patch

import pytest
import serial

from modegate.drivers.radio import RadioError
from modegate.drivers.serial_radio import SerialSettings
from modegate.drivers.settings import SettingError


async def test_a_missing_port_is_named_with_the_cure(start_bench, tmp_path):
    bench = await start_bench("rak3172", port=str(tmp_path / "ttyUSB9"))
    with pytest.raises(RadioError, match=r"ttyUSB9 does not exist.*by-id"):
        await bench.open()


async def test_a_port_in_use(start_bench):
    bench = await start_bench("rak3172")
    with serial.Serial(str(bench.emulator.path), exclusive=True), pytest.raises(RadioError, match="is in use"):
        await bench.open()


async def test_a_forbidden_port(start_bench):
    bench = await start_bench("rak3172")
    denied = patch("os.open", side_effect=PermissionError(errno.EACCES, "denied"))  # root could open any real one
    with denied, pytest.raises(RadioError, match="dialout"):
        await bench.open()


async def test_a_file_is_no_port(start_bench, tmp_path):
    (tmp_path / "notes").touch()
    bench = await start_bench("rak3172", port=str(tmp_path / "notes"))
    with pytest.raises(RadioError, match="does not work as a serial port"):
        await bench.open()


async def test_a_wrong_baud_rate_is_among_the_causes_of_silence(start_bench):
    bench = await start_bench("m100", baud=230400)
    with pytest.raises(RadioError, match="does not answer at 230400 baud"):
        await bench.open()


@pytest.mark.parametrize("port", ["tcp://host", "tcp://:1", "tcp://host:99999", "http://host:80", "tcp://a:b@host:1"])
def test_a_url_must_be_a_serial_servers(port):
    with pytest.raises(SettingError, match="tcp://HOST:PORT"):
        SerialSettings(port=port)


async def test_unplugging_ends_a_request_and_is_reported_once(start_bench):
    bench = await start_bench("rak3172")
    await bench.open()
    await bench.emulator.inject("silence")
    waiting = asyncio.create_task(bench.radio.request(b"AT\r\n", lambda frame: frame, timeout_s=600))
    await asyncio.sleep(0)
    await bench.emulator.inject("unplug")
    with pytest.raises(RadioError, match="was lost"):
        await waiting
    assert len(bench.host.failures) == 1


@pytest.mark.parametrize("scheme", ["tcp", "socket"])
async def test_a_module_behind_a_serial_server(start_bench, scheme):
    bench = await start_bench("rylr")
    loop, clients = asyncio.get_running_loop(), []
    with serial.Serial(str(bench.emulator.path), 115200, timeout=0) as port:

        class Bridge(asyncio.Protocol):
            def connection_made(self, transport):
                clients.append(transport)
                loop.add_reader(port, lambda: transport.write(port.read(4096)))

            def data_received(self, data):
                port.write(data)

        server = await loop.create_server(Bridge, "127.0.0.1", 0)
        bench.settings["port"] = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await bench.open()
        await bench.listen()
        await bench.hear()
        loop.remove_reader(port)
    clients[0].close()
    server.close()
    await bench.host.until(lambda: bench.host.failures)
    with pytest.raises(RadioError, match="cannot be reached"):
        await bench.open()

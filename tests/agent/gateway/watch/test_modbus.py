"""Read with mbpoll, which stands on libmodbus and shares nothing with pymodbus."""

import asyncio
import re
import socket

import pytest

from modegate.agent.gateway.config import load_config
from modegate.agent.gateway.watch.senders import Senders
from modegate.agent.service import tcp_server
from modegate.agent.service.errors import InputError
from support.field import finish, gas_site, hear
from support.gateway import gas
from support.mosquitto import free_port, is_listening
from support.waiting import eventually


async def site(bench, port=None, **blocks):
    await gas_site(bench, ch4={"period_s": 30}, room={})
    blocks = blocks or {
        "room": {"register": 100, "values": ["t", "rh"]},
        "ch4": {"register": 0, "values": "ch4_percent"},
    }
    bench.settings["modbus"] = {"port": port or free_port(), "sensors": blocks}
    return bench.settings["modbus"]["port"]


async def mbpoll(port, options, *written):
    words = ("mbpoll", "-1", "-0", "-B", "-o", "10", "-p", str(port), *options.split(), "127.0.0.1", *written)
    pipe = asyncio.subprocess.PIPE
    outcome = await finish(await asyncio.create_subprocess_exec(*words, stdout=pipe, stderr=pipe))
    return outcome.err.strip() if outcome.code else re.findall(r"^\[\d+\]:\s+(\S+)", outcome.out, re.MULTILINE)


async def point(port, register):
    (value,) = await mbpoll(port, f"-t 3:float -r {register}")
    quality, age_s = await mbpoll(port, f"-t 4 -r {register + 2} -c 2")
    return value, int(quality), int(age_s)


async def test_only_a_current_value_reads_as_a_number(bench):
    port = await site(bench)
    async with bench.gateway() as gateway:
        await eventually(lambda: is_listening(port))
        assert await point(port, 0) == ("nan", 0, 65535)
        await hear(bench, gateway, 1, {"id": 13, "t": -4.5})
        assert (await point(port, 0))[:2] == ("0.42", 1)
        assert (await point(port, 100))[:2] == ("-4.5", 1)
        assert (await point(port, 104))[:2] == ("nan", 0)

        gateway.context.shared(Senders).named["ch4"].values["ch4_percent"].at -= 76
        await hear(bench, gateway, 1, {"id": 12, "battery": 3})  # neither a repeat nor another value renews it
        value, quality, age_s = await point(port, 0)
        assert (value, quality, age_s >= 76) == ("nan", 2, True)

        await hear(bench, gateway, gas(2, hundredths=65535))
        assert (await point(port, 0))[:2] == ("nan", 3)
        await hear(bench, gateway, gas(3, hundredths=0))
        await gateway.reload(load_config(bench.write()))
        await eventually(lambda: is_listening(port))
        assert (await point(port, 0))[:2] == ("0", 1)


async def test_writes_and_unmapped_registers_are_refused(bench):
    port = await site(bench)
    async with bench.gateway():
        await eventually(lambda: is_listening(port))
        assert "Illegal function" in await mbpoll(port, "-t 4 -r 2", "1")
        assert "Illegal function" in await mbpoll(port, "-t 0 -r 0")
        for register in (4, 108):
            assert "Illegal data address" in await mbpoll(port, f"-t 4 -r {register}")
        assert await mbpoll(port, "-a 247 -t 4 -r 2") == ["0"]


async def test_a_taken_port_stops_no_readings(bench, caplog, monkeypatch):
    monkeypatch.setattr(tcp_server, "RETRY_S", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = await site(bench, other.getsockname()[1])
        async with bench.gateway() as gateway:
            await hear(bench, gateway, 1)
            await eventually(lambda: "modbus: cannot listen" in caplog.text)
            other.close()
            await eventually(lambda: is_listening(port))
            assert (await point(port, 0))[:2] == ("0.42", 1)
    assert len([record for record in caplog.records if record.levelname != "INFO"]) == 1


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"ch4": {"register": 0, "values": ["a", "b"]}, "room": {"register": 7, "values": "t"}}, "0 to 7. Use 11"),
        ({"ch5": {"register": 0, "values": "a"}}, "Did you mean 'ch4'"),
        ({"ch4": {"register": 65534, "values": "a"}}, "past the last register"),
    ],
)
async def test_a_map_that_cannot_work_is_refused(bench, blocks, message):
    await site(bench, **blocks)
    with pytest.raises(InputError, match=message):
        load_config(bench.write())

import asyncio
import json
import signal
import time

import pytest

from modegate.agent.field.state_dir import DEFAULT_STATE_DIR, find_state_dir
from modegate.agent.gateway.settings import GatewaySettings
from modegate.agent.service.control_client import socket_path
from modegate.agent.simulation.trace_file import read_trace
from modegate.drivers.packet import Packet
from support.field import HOSTILE, finish, gas_site, hear, run, start
from support.gateway import gas, radio_state
from support.zigbee import bought_sensor


async def test_status_while_the_yaml_is_broken(bench):
    await gas_site(bench, **{"ch4-return": {}, HOSTILE: {}, "absent": {}})
    async with bench.gateway() as gateway:
        gateway.context.status_parts.append(lambda: {"round": {"number": 7, "state": "idle"}})
        await hear(bench, gateway, 1, 2, 5, {"id": 13, "note": "\x1b]0;title\x07"}, b"??")
        path = bench.write()
        path.write_text(f"\tradios: [\n{path.read_text()}")
        words, data = await run(bench, "status"), json.loads((await run(bench, "status", "--json")).out)
    lines = {line.split()[0]: " ".join(line.split()) for line in words.out.split("\n") if line}
    assert lines["ch4-return"].endswith("dBm 50% ch4_percent=0.42 %")
    assert lines["absent"] == "absent waiting - - -"
    assert (lines["backlog"], lines["round"]) == ("backlog 5", "round 7, idle")
    assert data["config_sha256"][:12] in lines["face-3:"]
    assert "undecoded" in lines["lora-unknown"]
    assert words.out.replace("\n", "").isprintable()
    assert [sender["name"] for sender in data["senders"]] == ["ch4-return", HOSTILE, "absent", "lora-unknown"]

    stopped = await run(bench, "status")
    assert (stopped.code, "No daemon is running" in stopped.err) == (1, True)


@pytest.mark.parametrize(
    "content",
    [
        b"gateway: [\nstate_dir: here  # a comment\n",
        b"\xef\xbb\xbfState-Dir: 'here'\r\nradios:\r\n\tx\r\n",
        'gateway: 回风\r\nstate_dir: "here"\r\n'.encode("utf-16"),
        b"# state_dir: /elsewhere\n{gateway: a, state_dir: here}",
        b'{\n "state_dir": "here",\n "gateway": "a"\n}',
        b"state_dir:\n  here\n",
    ],
)
def test_the_state_folder_is_found_however_the_file_was_saved(tmp_path, content):
    (tmp_path / "g.yaml").write_bytes(content)
    assert find_state_dir(tmp_path / "g.yaml") == tmp_path / "here"


def test_the_default_state_folder_is_the_daemons(tmp_path):
    (tmp_path / "g.yaml").write_text("# state_dir: old\ngateway: [")
    assert find_state_dir(tmp_path / "g.yaml") == DEFAULT_STATE_DIR == GatewaySettings.state_dir


async def test_listen_shows_packets_and_records_a_trace_for_replay(bench):
    await gas_site(bench, **{"ch4": {"priority": 5}, HOSTILE: {}})
    async with bench.gateway() as gateway:
        process = await start(bench, "listen", "--trace", "trace.csv")
        assert b"Listening on lora" in await process.stderr.readline()
        await hear(bench, gateway, 1, 1, gas(7, 13), b"T=21.50")
        lines = [(await process.stdout.readline()).decode().rstrip("\n") for _ in range(4)]
        process.send_signal(signal.SIGINT)
        assert await finish(process) == (0, "", "")
    assert lines[0].endswith("#1  ch4_percent=0.42 %  raw=000c0001002a")
    assert "(repeat)" in lines[1]
    assert "text='T=21.50'" in lines[3]
    assert all(line.isprintable() for line in lines)
    trace = read_trace(bench.folder / "trace.csv")
    assert sorted((it.sender[:7], it.mode, it.priority, it.counter) for it in trace.packets) == [
        ("'=cmd()", "lora", 1, 7),
        ("ch4", "lora", 5, 1),
        ("ch4", "lora", 5, 1),
        ("lora-un", "lora", 1, None),
    ]


async def test_a_listener_that_reads_nothing_costs_no_reading(bench):
    await gas_site(bench, ch4={})
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        with socket_path(bench.state_dir) as path:
            reader, writer = await asyncio.open_unix_connection(path)
        writer.write(b'{"command": "listen", "arguments": {"seconds": null}}\n')
        await reader.readline()
        for counter in range(6000):
            gateway.context.director.supervisors["lora"].heard(Packet(gas(counter), at=time.monotonic()))
            if counter % 100 == 0:
                await asyncio.sleep(0)
        assert gateway.status()["readings"] == 6000
        assert gateway.status()["dropped"]["listener_too_slow"] > 0
        writer.close()


async def test_join_reports_the_new_sensor_and_closes_at_ctrl_c(bench):
    emulator = await bench.add_radio("mesh", "xbee")
    async with bench.gateway() as gateway:
        await radio_state(gateway, "mesh", "listening")
        process = await start(bench, "join", "--seconds", 200)
        assert b"Joining is open" in await process.stdout.readline()
        assert emulator.pair(bought_sensor())
        while b"00158D0001020304 reports" not in (line := await process.stdout.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        assert '{radio: mesh, address: "00158D0001020304"}' in (await finish(process)).out
        assert not emulator.stack.joining_open
        assert "up to 254" in (await run(bench, "join", "mesh", "--seconds", 999)).err

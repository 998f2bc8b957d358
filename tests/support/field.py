"""A gateway with gas sensors, and the ways that a technician looks at it."""

import asyncio
import http.client
import json
import sys
from typing import NamedTuple

from .gateway import gas
from .mosquitto import free_port
from .waiting import eventually

#: Markup, a formula, topic wildcards, a terminal escape, a line break and a change of writing direction.
HOSTILE = '=cmd()<img src=x onerror="window.hit=1">/+#\x1b[2J\n\u202e\\'


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


async def gas_site(bench, **sensors):
    """One LoRa radio. Each sensor is its keys, and has the address 12, 13 and so on."""
    await bench.add_radio("lora", "rak3172", payload=["gas-node", "line"])
    bench.settings["payloads"]["line"] = {"format": "json", "sender": "id"}
    bench.settings["schedule"] = {"policy": "tracker"}
    bench.settings["page"] = {"port": free_port()}
    bench.settings["sensors"] = {
        name: {"radio": "lora", "address": address, **keys} for address, (name, keys) in enumerate(sensors.items(), 12)
    }


async def hear(bench, gateway, *packets):
    """A number is a gas packet with that counter from the first sensor, and a dict is sent as JSON."""
    await eventually(lambda: gateway.status()["radios"]["lora"]["state"] == "listening")
    expected = len(gateway.heard) + len(packets)
    for packet in packets:
        data = (
            gas(packet)
            if isinstance(packet, int)
            else json.dumps(packet).encode()
            if isinstance(packet, dict)
            else packet
        )
        bench.transmit("lora", data)
    await eventually(lambda: len(gateway.heard) >= expected)


async def start(bench, command, *arguments):
    words = (sys.executable, "-m", "modegate", command, "--config", bench.folder / "gateway.yaml", *arguments)
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(*map(str, words), stdout=pipe, stderr=pipe, cwd=bench.folder)


async def finish(process):
    out, err = await process.communicate()
    return Outcome(process.returncode, out.decode(), err.decode())


async def run(bench, command, *arguments):
    return await finish(await start(bench, command, *arguments))


async def get(port, path, method="GET", **headers):
    """The status, the body and the headers. Waits for the server to start."""

    def exchange():
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers
        except ConnectionRefusedError:
            return None
        finally:
            connection.close()

    async with asyncio.timeout(30):
        while not (answer := await asyncio.to_thread(exchange)):
            await asyncio.sleep(0.01)
    return answer

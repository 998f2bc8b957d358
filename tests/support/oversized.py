"""An input past each limit, and the product under a memory cap to give it to."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from modegate.agent.service.control_client import SOCKET_NAME

from .field import gas_site
from .gateway import Bench, status_until
from .mosquitto import Mosquitto, Subscriber

CAP_MIB = 256
CAPPED = ("prlimit", f"--data={CAP_MIB << 20}")
#: Larger than the cap, so that reading it whole would fail. The file is sparse.
HUGE_BYTES = 1 << 30

_RADIO = "gateway: g\nradios:\n  lora: {driver: rylr, port: /dev/null}\n"
_HEADER = "time_s,node,mode,airtime_ms,rssi_dbm,priority,seq\n"
_ROW = "1,a,ble,1,,1,\n"
_CHECK, _REPLAY = "check --config {file}", "replay {file}"
_KEYS = _RADIO + "payloads: {it: {format: bthome, keys: huge}}"


def _lines(template, count):
    return "".join(template.replace("N", str(number)) for number in range(count))


def _alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(60))


#: For each limit: the command, the content of its file, and words of the refusal.
FILES = {
    "YAML size": ("check --config {huge}", str, "larger than 4 MiB"),
    "YAML nesting": (_CHECK, lambda: "[" * 1_000_000, "nest"),
    "YAML values": (_CHECK, lambda: "- 1\n" * 1_000_000, "values"),
    "YAML aliases": (_CHECK, _alias_bomb, "Check the aliases"),
    "radios": (_CHECK, lambda: _RADIO + _lines("  rN: {driver: rylr, port: /dev/pN}\n", 5000), "more than 32 radios"),
    "modes": (
        _CHECK,
        lambda: _RADIO + "  far:\n    driver: rylr\n    port: /dev/p\n    modes:\n" + _lines("      mN: {}\n", 5000),
        "more than 64 modes",
    ),
    "sensors": (
        _CHECK,
        lambda: _RADIO + "sensors:\n" + _lines("  sN: {radio: lora, address: N}\n", 10_001),
        "more than 10,000 sensors",
    ),
    "payload fields": (
        _CHECK,
        lambda: _RADIO + "payloads:\n  it:\n    format: text\n    fields:\n" + _lines("      - {name: fN}\n", 5000),
        "from 1 to 256",
    ),
    "key file": (_CHECK, lambda: _KEYS, "larger than 4 MiB"),
    "aggregator YAML": ("aggregate --config {huge}", str, "larger than 4 MiB"),
    "model file": ("replay {file} --model {huge}", lambda: _HEADER + _ROW, "over 4 MiB"),
    "trace line": (_REPLAY, lambda: _HEADER + "1" * 5_000_000, "line is longer"),
    "trace rows": (_REPLAY, lambda: _HEADER + _ROW * 5_001_000, "rows"),
    "trace senders": (_REPLAY, lambda: _HEADER + _lines("1,sN,ble,1,,1,\n", 100_001), "different nodes"),
    "trace modes": (_REPLAY, lambda: _HEADER + _lines("1,a,ble-N,1,,1,\n", 5000), "different modes"),
    "trace length": (_REPLAY, lambda: _HEADER + "1e12,a,ble,1,,1,\n", "up to 31 days"),
    "site senders": (
        "simulate {file}",
        lambda: "senders:\n" + _lines("  gN: {modes: ble, count: 5000, period_s: 3000}\n", 100),
        "more than 20,000 senders",
    ),
    "site packets": (
        "simulate {file}",
        lambda: "senders: {a: {modes: ble, count: 5000, period_s: 0.05}}",
        "the limit is 5,000,000",
    ),
}


def refuse_file(name, folder: Path):
    """How many seconds the command takes to refuse it, its own start included."""
    command, content, words = FILES[name]
    file, huge = folder / "file", folder / "huge"
    file.write_text(content())
    with huge.open("wb") as sparse:
        sparse.truncate(HUGE_BYTES)
    arguments = [word.format(file=file, huge=huge) for word in command.split()]
    began = time.perf_counter()
    outcome = subprocess.run([*CAPPED, sys.executable, "-m", "modegate", *arguments], capture_output=True, text=True)
    took_s = time.perf_counter() - began
    assert (outcome.returncode, words in outcome.stderr) == (2, True), outcome.stderr[-1000:]
    return took_s


@asynccontextmanager
async def capped_gateway(folder):
    """Yields its bench, which also has a `subscriber`. The gateway must outlive whatever it is sent."""
    async with Bench(folder / "bench") as bench:
        await gas_site(bench, ch4={})
        broker = bench.enter_context(Mosquitto(folder / "broker"))
        bench.subscriber = bench.enter_context(Subscriber(broker.port, "modegate/face-3/#"))
        bench.use_broker(broker)
        del bench.settings["schedule"]
        bench.settings |= {"downlinks": {"enabled": True, "region": "eu868"}, "neighbours": ["face-4"]}
        async with bench.process(wrapper=CAPPED):
            await status_until(bench, lambda it: it["broker"]["connected"] and it["radios"]["lora"]["mode"])
            yield bench
            bench.transmit("lora", b'{"id": 12, "last": 1}')
            await _message(bench, "readings/ch4", '"last"')
        assert "Traceback" not in bench.log.read_text()


async def _message(bench, topic, words):
    def found():
        return any(it.endswith(topic) and words.encode() in body for it, body, _ in bench.subscriber.messages)

    await asyncio.to_thread(bench.subscriber.wait, found)


async def _answer(family, address, request):
    def exchange():
        with socket.socket(family) as link:
            link.settimeout(30)
            link.connect(address)
            link.sendall(request)
            return link.recv(200)

    return await asyncio.to_thread(exchange)


async def endless_line_from_a_module(bench):
    for _ in range(100):
        bench.emulators["lora"].write(b"x" * 1000)
        await asyncio.sleep(0)
    await status_until(bench, lambda status: status["radios"]["lora"]["dropped"])
    bench.emulators["lora"].write(b"\r\n")


async def nested_payload(bench):
    bench.transmit("lora", b'{"id":12,"a":' + b"[" * 100 + b"]" * 100 + b"}")
    await _message(bench, "readings/lora-unknown", "nested more than")


async def oversized_mqtt_message(bench):
    """The broker is told the limit, so the command behind it is answered at once and this one never."""
    bench.subscriber.client.publish("modegate/face-3/send/ch4", b"x" * 5_000_000)
    bench.subscriber.client.publish("modegate/face-3/send/behind", b"{}")
    await _message(bench, "sent/behind", "error")
    assert not bench.subscriber.json("modegate/face-3/sent/ch4")


async def oversized_downlink(bench):
    bench.subscriber.client.publish("modegate/face-3/send/long", json.dumps({"text": "x" * 200_000}))
    await _message(bench, "sent/long", "longer than")


async def nested_neighbour_report(bench):
    bench.subscriber.client.publish("modegate/face-4/neighbours", b"[" * 200_000)
    await status_until(bench, lambda status: status["dropped"]["neighbour_report_refused"])


async def oversized_http_request(bench):
    address = ("127.0.0.1", bench.settings["page"]["port"])
    assert b" 431 " in await _answer(socket.AF_INET, address, b"GET /" + b"x" * 20_000)


async def oversized_control_request(bench):
    assert b"error" in await _answer(socket.AF_UNIX, str(bench.state_dir / SOCKET_NAME), b"[" * 100_000)


#: Each returns once the running gateway has refused it.
LIVE = (
    endless_line_from_a_module,
    nested_payload,
    oversized_mqtt_message,
    oversized_downlink,
    nested_neighbour_report,
    oversized_http_request,
    oversized_control_request,
)

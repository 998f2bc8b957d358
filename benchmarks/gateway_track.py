"""One gateway between a pseudo-terminal and a subscriber, and the instruments on it."""

import asyncio
import os
import re
import signal
import subprocess
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from gateway_contenders import Peer

from modegate.drivers.simulated.air import Air
from modegate.drivers.simulated.rylr import RylrEmulator
from support.mosquitto import Mosquitto, Subscriber

_COUNTER = re.compile(rb'"counter": ?(\d+)')
#: Lines that are sent only to find out whether the gateway is up.
FIRST_PROBE = 9_000_000


class Track(AsyncExitStack):
    def __init__(self, contender, folder: Path):
        super().__init__()
        self.contender = contender
        self.folder = folder
        self.process = None
        self.sent_at: dict[int, float] = {}
        self._arrived_at: dict[int, float] = {}
        self._probes = iter(range(FIRST_PROBE, 10**7))

    async def __aenter__(self):
        self.broker = Mosquitto(self.folder / "broker")
        self.callback(self.broker.stop)
        self._module = await self.enter_async_context(RylrEmulator(Air(), self.folder / "port"))
        self._wire = self._module._terminal._module_end  # the emulator would drop what the gateway cannot take at once
        self.callback(self.kill)
        return self

    async def start_broker(self):
        """The subscriber is a C program, so that it takes little from a machine with two cores."""
        self.broker.start()
        platform = self.enter_context(Subscriber(self.broker.port, "v1/devices/me/rpc/request/+"))
        platform.client.on_message = Peer.answer_limits
        log = self.folder / "arrivals"
        options = ["-p", str(self.broker.port), "-q", "1", "-F", "%U %p", "-t", self.contender.topic, "-t", "ready"]
        listener = subprocess.Popen(
            ["mosquitto_sub", "-h", "127.0.0.1", *options], stdout=self.enter_context(log.open("w"))
        )
        self.callback(listener.wait)
        self.callback(listener.kill)
        self._log = self.enter_context(log.open("rb"))
        while not log.stat().st_size:
            platform.client.publish("ready", "?")
            await asyncio.sleep(0.01)

    def start(self):
        command = self.contender.command(self.folder, self._module.settings["port"], self.broker.port)
        log = self.enter_context((self.folder / "log").open("a"))
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    async def until_delivering(self, patience_s=30):
        """Seconds until the first reading reaches the subscriber, while one is offered every 10 ms."""
        began, offered = time.time(), []
        while not (times := [at for probe in offered if (at := self.arrivals().get(probe))]):
            assert time.time() - began < patience_s, (self.folder / "log").read_text()
            offered.append(next(self._probes))
            with suppress(BlockingIOError):
                os.write(self._wire, self.contender.line(offered[-1]))
            await asyncio.sleep(0.01)
        return min(times) - began

    async def feed(self, counters, per_s=None):
        """At a steady rate, or as fast as the gateway reads."""
        began, size = time.time(), 1 if per_s else 100
        for index in range(0, len(counters), size):
            if per_s:
                await asyncio.sleep(began + index / per_s - time.time())
            batch = counters[index : index + size]
            data = b"".join(map(self.contender.line, batch))
            self.sent_at |= dict.fromkeys(batch, time.time())
            while data:
                try:
                    data = data[os.write(self._wire, data) :]
                except BlockingIOError:
                    await asyncio.sleep(0.001)

    def arrivals(self):
        while (line := self._log.readline()).endswith(b"\n"):
            for counter in _COUNTER.findall(line):
                self._arrived_at.setdefault(int(counter), float(line.partition(b" ")[0]))
        self._log.seek(-len(line), os.SEEK_CUR)
        return self._arrived_at

    async def missing(self, counters, quiet_s=5):
        """How many never arrive. Waits for all, or until nothing has come for `quiet_s`."""
        last_count, last_news = None, time.time()
        while count := len(set(counters) - self.arrivals().keys()):
            if count != last_count:
                last_count, last_news = count, time.time()
            elif time.time() - last_news > quiet_s:
                break
            await asyncio.sleep(0.25)
        return count

    def cpu_s(self):
        return time.clock_gettime(~self.process.pid << 3 | 2)  # Linux's clock of a whole process

    def _figure(self, file, name):
        return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{self.process.pid}/{file}").read_text(), re.M)[1])

    def memory_mib(self):
        return self._figure("status", "VmRSS") / 1024

    def disk_bytes(self):
        return self._figure("io", "write_bytes")

    async def stop(self):
        """Ends it politely, and returns the disk bytes of its whole life, so that deferred writes count."""
        self.process.send_signal(signal.SIGTERM)
        deadline = time.time() + 10
        while time.time() < deadline and not os.waitid(
            os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG
        ):
            await asyncio.sleep(0.05)
        return self.disk_bytes()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

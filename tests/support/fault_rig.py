"""A real daemon under steady traffic, with a handle on everything around it that can go wrong."""

import asyncio
import itertools
import os
import shutil
import struct
import subprocess
import time
from contextlib import AsyncExitStack
from pathlib import Path

from modegate.agent.service.tasks import stop
from modegate.models.files import SHIPPED

from .fault_ledger import Ledger
from .gateway import Bench, gas, status_until
from .lossy_link import LossyLink
from .mosquitto import Mosquitto, Subscriber

RADIOS = {"lora": "rak3172", "reyax": "rylr"}
PER_S = 50


class FaultRig(AsyncExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.ledger = Ledger()
        #: Radios with nobody at the other end of the wire. What they print reaches no program.
        self.unattended = set(RADIOS)
        self._numbers = itertools.count()
        self._faults = {"disk_errno": 0, "disk_delay_us": 0, "clock_error_s": 0}
        self._running = AsyncExitStack()

    async def __aenter__(self):
        self.bench = bench = await self.enter_async_context(Bench(self.folder / "bench"))
        self.broker = self.enter_context(Mosquitto(self.folder / "broker"))
        self.subscriber = self.enter_context(Subscriber(self.broker.port, "modegate/+/readings/+"))
        self.link = await self.enter_async_context(LossyLink(self.broker.port))
        for name, driver in RADIOS.items():
            (await bench.add_radio(name, driver, payload="gas-node")).on_heard = self.ledger.note
        self.model = shutil.copytree(
            SHIPPED, self.folder / "model", ignore=shutil.ignore_patterns("*.py", "__pycache__")
        )
        bench.use_broker(self.link, drain_per_s=1000)
        bench.settings |= {
            "schedule": {"model": str(self.model)},
            "sensors": {"ch4-return": {"radio": "lora", "address": 12}},
            "downlinks": {"enabled": True, "region": "eu868"},
            "neighbours": ["face-4"],
            "page": {"enabled": False},
        }
        shim = self.folder / "shim.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("fault_shim.c")], check=True)
        self._faults_file = self.enter_context((self.folder / "faults").open("wb", buffering=0))
        self.set_faults()
        self._environment = os.environ | {"LD_PRELOAD": str(shim), "FAULTS_FILE": self._faults_file.name}
        await self.enter_async_context(self._running)
        await self.start()
        self._traffic = asyncio.create_task(self._send_steadily())
        self.push_async_callback(self.end_traffic)
        return self

    def set_faults(self, **faults):
        self._faults |= faults
        os.pwrite(self._faults_file.fileno(), struct.pack("3q", *self._faults.values()), 0)

    def transmit(self, radio, sender=12):
        if radio not in self.unattended:
            high, counter = divmod(next(self._numbers), 65536)
            self.bench.transmit(radio, gas(counter, sender, hundredths=high), address="1")

    async def end_traffic(self):
        await stop([self._traffic])

    async def start(self):
        self.process = await self._running.enter_async_context(self.bench.process(env=self._environment))
        await self.attend(*RADIOS)

    async def attend(self, *radios):
        await self.until(lambda status: all(status["radios"][name]["state"] == "listening" for name in radios))
        self.unattended -= set(radios)

    async def stop(self):
        self.unattended |= set(RADIOS)
        await self._running.aclose()
        assert self.process.returncode == 0, self.bench.log.read_text()[-2000:]

    async def kill(self):
        self.unattended |= set(RADIOS)
        self.ledger.kills.append(time.time())
        self.process.kill()
        await self.process.wait()

    async def until(self, condition):
        """Wait for the daemon's own status to say so. Nobody helps it meanwhile."""
        return await status_until(self.bench, condition)

    async def _send_steadily(self):
        while True:
            for radio in RADIOS:
                self.transmit(radio)
                await asyncio.sleep(1 / PER_S / len(RADIOS))

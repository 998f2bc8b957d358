"""A real gateway on emulated modules, in this process or in its own."""

import asyncio
import os
import struct
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import yaml

from modegate.agent.gateway.config import load_config
from modegate.agent.gateway.daemon import Gateway
from modegate.agent.service.control_client import ask
from modegate.agent.service.errors import UserError
from modegate.agent.service.tasks import stop
from modegate.drivers.simulated.air import Air, Transmission
from modegate.drivers.simulated.emulator import EMULATORS

from .waiting import eventually

GAS_NODE = {
    "format": "binary",
    "byte_order": "big",
    "fields": [
        {"name": "sender", "type": "u16"},
        {"name": "counter", "type": "u16"},
        {"name": "ch4_percent", "type": "u16", "scale": 0.01, "unit": "%", "invalid": 65535},
    ],
}


def gas(counter, sender=12, hundredths=42):
    return struct.pack(">HHH", sender, counter % 65536, hundredths)


class Bench(AsyncExitStack):
    """`settings` is the YAML, which is written anew for each start."""

    def __init__(self, folder):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.air = Air()
        self.emulators = {}
        self.state_dir = folder / "state"
        self.log = folder / "gateway.log"
        self.settings = {"gateway": "face-3", "state_dir": "state", "radios": {}, "payloads": {"gas-node": GAS_NODE}}

    async def add_radio(self, name, driver, **keys):
        emulator = await self.enter_async_context(EMULATORS.load(driver)(self.air, self.folder / name))
        self.emulators[name] = emulator
        self.settings["radios"][name] = {"driver": driver, **emulator.settings, **keys}
        for variable, value in emulator.environment.items():
            self.callback(os.environ.pop, variable, None)
            os.environ[variable] = value
        return emulator

    def use_broker(self, broker, **keys):
        self.settings["mqtt"] = {"host": "127.0.0.1", "port": broker.port, **keys}

    def write(self):
        path = self.folder / "gateway.yaml"
        path.write_text(yaml.safe_dump(self.settings, sort_keys=False))
        return path

    def channel(self, radio, mode=None):
        keys = self.settings["radios"][radio]
        return self.emulators[radio].channel_for(keys | (keys["modes"][mode] if mode else {}))

    def transmit(self, radio, data, mode=None, **details):
        self.air.transmit(Transmission(self.channel(radio, mode), data, **details))

    async def listening(self, *radios):
        """Until the emulators of these radios (default: all) are tuned."""
        await eventually(lambda: all(self.emulators[name].channel for name in radios or self.emulators))

    @asynccontextmanager
    async def gateway(self):
        """In this process. `gateway.heard` collects every packet with what became of it."""
        gateway = Gateway(load_config(self.write()))
        gateway.heard = []
        gateway.context.observers.append(gateway.heard.append)
        running = asyncio.create_task(gateway.run())
        try:
            await eventually(lambda: gateway.started.is_set() or (running.done() and running.result()))
            yield gateway
        finally:
            await stop([running])
        assert running.cancelled(), running.exception()

    @asynccontextmanager
    async def process(self, *arguments, env=None, wrapper=()):
        """`modegate run`, logging to `self.log`."""
        with self.log.open("a") as log:
            command = [*wrapper, sys.executable, "-m", "modegate", "run", "--config", self.write(), *arguments]
            process = await asyncio.create_subprocess_exec(*command, stdout=log, stderr=log, cwd=self.folder, env=env)
        try:
            yield process
        finally:
            if process.returncode is None:
                process.terminate()
            await process.wait()


async def status_until(bench, condition, patience_s=60, poll_s=0.05):
    """Wait for the status of the bench's `process` to say so."""
    deadline, status = time.monotonic() + patience_s, None
    while time.monotonic() < deadline:
        with suppress(UserError, KeyError):
            (status,) = await asyncio.to_thread(list, ask(bench.state_dir, "overview"))
            if condition(status):
                return status
        await asyncio.sleep(poll_s)
    raise AssertionError(f"it never came true: {status}\n{bench.log.read_text()[-2000:]}")


async def radio_state(gateway, radio, state):
    await eventually(lambda: gateway.status()["radios"][radio]["state"] == state)


async def delivered(subscriber, count):
    return await eventually(lambda: len(readings := subscriber.readings()) >= count and readings)

"""The whole daemon for a month of skipped time, with Mosquitto, SQLite and its trainer, on a radio made of nothing.

Prints a sample of this process every six hours, as a line of JSON.
"""

import asyncio
import json
import os
import random
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from soak_clock import skip_idle_time
from soak_samples import sample

loop, selector = skip_idle_time()

from modegate.agent.gateway.learn.learner import Learner  # noqa: E402
from modegate.drivers.packet import Packet  # noqa: E402
from modegate.drivers.radio import Radio  # noqa: E402
from modegate.drivers.registry import Registry  # noqa: E402
from support.gateway import Bench, gas  # noqa: E402
from support.mosquitto import Mosquitto, free_port  # noqa: E402

HOUR_S = 3600
MODES = 3
PERIODS_S = (120, 180, 300, 300, 600, 600, 900, 1800, 3600)
#: Tags that pass once and never return.
STRANGER_EVERY_S = 90


@dataclass(frozen=True)
class Tuning:
    channel: int


class Ether(Radio):
    kind, mode_type, names_senders = "lora", Tuning, False
    present = None

    @classmethod
    def power_mw(cls, settings, mode):
        return 1

    async def open(self):
        Ether.present = self
        return "1"

    async def listen(self, mode):
        self.mode = mode

    async def rest(self):
        self.mode = None

    close = rest


def transmit(channel, data):
    radio = Ether.present
    if radio and radio.mode == Tuning(channel):
        radio.host.heard(Packet(data, rssi_dbm=-80, at=time.monotonic(), mode=radio.mode))


async def sensor(number, period_s):
    dice = random.Random(number)
    due = loop.time() + dice.uniform(0, period_s)
    for counter in range(sys.maxsize):
        await asyncio.sleep(due + counter * period_s + dice.gauss(0, 0.02) - loop.time())
        transmit(number % MODES, gas(counter, number, dice.randrange(200)))


async def strangers():
    dice = random.Random(0)
    for address in range(100, sys.maxsize):
        await asyncio.sleep(dice.expovariate(1 / STRANGER_EVERY_S))
        transmit(dice.randrange(MODES), gas(0, address % 65536))


def is_waiting_for_the_world(gateway, broker):
    session, outbox = gateway.context.session, gateway.context.outbox
    return (
        (session.connection._due if session.connection else broker.process)
        or outbox._saving
        or gateway.context.shared(Learner)._busy.locked()
        or any(thread.daemon for thread in threading.enumerate())  # writing a file, or connecting
    )


async def month(folder, days):
    async with Bench(folder / "bench") as bench:
        broker = bench.enter_context(Mosquitto(folder / "broker"))
        bench.use_broker(broker)
        modes = {str(channel): {"channel": channel} for channel in range(MODES)}
        bench.settings |= {
            "radios": {"lora": {"driver": "ether", "payload": "gas-node", "modes": modes}},
            "sensors": {f"ch4-{number}": {"radio": "lora", "address": number} for number in range(len(PERIODS_S))},
            "page": {"port": free_port()},
        }
        async with bench.gateway() as gateway:
            gateway.context.observers.remove(gateway.heard.append)
            selector.busy = lambda: is_waiting_for_the_world(gateway, broker)
            traffic = asyncio.gather(strangers(), *map(sensor, range(len(PERIODS_S)), PERIODS_S))
            for quarter in range(4 * days):
                if quarter % 4 == 1:  # an hour without the broker, every day
                    broker.stop()
                await asyncio.sleep(HOUR_S)
                if not broker.process:
                    broker.start()
                await asyncio.sleep(5 * HOUR_S)
                print(json.dumps(sample(os.getpid(), bench.state_dir, gateway.status())), flush=True)
            selector.busy = lambda: True
            traffic.cancel()


if __name__ == "__main__":
    with patch.object(Registry, "_installed", lambda _: {"ether": "__main__:Ether"}):
        loop.run_until_complete(month(Path(sys.argv[1]), int(sys.argv[2])))

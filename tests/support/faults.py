"""The faults of the campaign. Each begins, lasts a seeded while, and is taken away."""

import asyncio
import errno
import json
import signal
import sqlite3
import time
from contextlib import closing

from modegate.agent.gateway.store import FILE_NAME

from .fault_rig import RADIOS

#: Longer than the daemon's patience with a silent broker.
LONG_S = 12


async def a_while(dice):
    await asyncio.sleep(dice.uniform(0.1, 1.0))


async def kill(rig, dice):
    await a_while(dice)
    await rig.kill()
    await rig.start()


async def broker_stopped(rig, dice, meanwhile=None):
    await asyncio.to_thread(rig.broker.stop)
    await a_while(dice)
    if meanwhile:
        await meanwhile(rig, dice)
    await asyncio.to_thread(rig.broker.start)


async def broker_frozen(rig, dice, meanwhile=None):
    rig.broker.process.send_signal(signal.SIGSTOP)
    await (meanwhile(rig, dice) if meanwhile else asyncio.sleep(dice.choice([0.5, 0.5, 2, LONG_S])))
    rig.broker.process.send_signal(signal.SIGCONT)


async def link_drops_everything(rig, dice, meanwhile=None):
    rig.link.dropping = True
    await a_while(dice)
    if meanwhile:
        await meanwhile(rig, dice)
    rig.link.dropping = False


async def _disk_fails(rig, dice, number):
    rig.set_faults(disk_errno=number)
    await a_while(dice)
    rig.set_faults(disk_errno=0)
    await asyncio.sleep(0.1)
    await rig.until(lambda status: status["outbox"]["disk_error"] is None)
    await asyncio.sleep(0.1)


async def disk_full(rig, dice):
    await _disk_fails(rig, dice, errno.ENOSPC)


async def disk_read_only(rig, dice):
    await _disk_fails(rig, dice, errno.EROFS)


async def disk_slow(rig, dice):
    rig.set_faults(disk_delay_us=400_000)
    await a_while(dice)
    rig.set_faults(disk_delay_us=0)
    await asyncio.sleep(0.9)  # the syncs that have begun stay slow


async def database_damaged(rig, dice):
    await rig.stop()
    path = rig.bench.state_dir / FILE_NAME
    with closing(sqlite3.connect(path)) as database:
        bodies = [body for (body,) in database.execute("SELECT body FROM outbox")]
    rig.ledger.in_damaged_files |= {json.loads(body)["raw"] for body in bodies}
    content = bytearray(path.read_bytes())
    start = max(0, content.rfind(dice.choice(bodies)[:40])) if bodies and dice.random() < 0.7 else 0
    size = dice.choice([20, 4096])
    content[start : start + size] = dice.randbytes(size)
    path.write_bytes(content)
    await rig.start()


async def model_damaged(rig, dice):
    await rig.stop()
    path = next(rig.model.glob("*.tflite"))
    sound = path.read_bytes()
    cut = dice.randrange(len(sound) - 1)
    path.write_bytes(sound[:cut] + dice.choice([b"", bytes([sound[cut] ^ 1]) + sound[cut + 1 :]]))
    await rig.start()
    await rig.until(lambda status: status["policy"] == "tracker" and status["model_error"])
    path.write_bytes(sound)


async def module_unplugged(rig, dice):
    name = dice.choice(list(RADIOS))
    rig.unattended.add(name)
    await asyncio.sleep(0.2)  # bytes that are still in the adapter go with it
    await rig.bench.emulators[name].inject("unplug")
    await rig.until(lambda status: status["radios"][name]["state"] == "failed")
    await rig.bench.emulators[name].clear("unplug")
    await rig.attend(name)


async def clock_starts_in_1970(rig, dice):
    await rig.stop()
    rig.set_faults(clock_error_s=100 - int(time.time()))
    await rig.start()
    await a_while(dice)
    rig.set_faults(clock_error_s=0)


async def clock_jumps(rig, dice):
    rig.set_faults(clock_error_s=dice.choice([-1, 1]) * dice.choice([3600, 86_400 * 400]))
    await a_while(dice)
    rig.set_faults(clock_error_s=0)


async def flood_of_senders(rig, dice):
    for _ in range(100):
        for _ in range(20):
            rig.transmit("lora", sender=dice.randrange(100, 65536))
        await asyncio.sleep(0.01)


async def bad_messages(rig, dice):
    shapes = [b"x" * 2_000_000, b"[" * 200_000, dice.randbytes(500), b"null", b'{"token": [], "id": 1e999, "time": 1}']
    for topic in ("face-3/send/ch4-return", "face-3/status", "face-4/neighbours"):
        for payload in shapes:
            rig.subscriber.client.publish(f"modegate/{topic}", payload)
    await a_while(dice)


OUTAGES = (broker_stopped, broker_frozen, link_drops_everything)
OTHERS = (
    kill,
    disk_full,
    disk_read_only,
    disk_slow,
    database_damaged,
    model_damaged,
    module_unplugged,
    clock_starts_in_1970,
    clock_jumps,
    flood_of_senders,
    bad_messages,
)


async def settle(rig):
    """End the traffic, and return every message that reached the subscriber once the backlog has gone."""
    await rig.end_traffic()
    await rig.until(lambda status: status["broker"]["connected"] and status["outbox"]["backlog"] == 0)
    marker = "modegate/end/readings/end"  # the broker delivers in order, so this comes last
    rig.subscriber.client.publish(marker, qos=1)
    await asyncio.to_thread(
        rig.subscriber.wait, lambda: [it for it in rig.subscriber.messages[-50:] if it[0] == marker]
    )
    return rig.subscriber.json("modegate/face-3/readings/+")

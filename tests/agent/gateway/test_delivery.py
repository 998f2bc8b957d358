"""Readings reach a real Mosquitto, whatever happens on the way."""

import asyncio
import json
import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from modegate.agent.gateway import outbox, store
from modegate.agent.service import mqtt_connection
from support.certificates import Authority
from support.gateway import delivered, gas, radio_state
from support.mosquitto import Mosquitto, Subscriber, free_port
from support.waiting import eventually


def stored(bench):
    with closing(sqlite3.connect(bench.state_dir / store.FILE_NAME)) as database:
        return [json.loads(body) for (body,) in database.execute("SELECT body FROM outbox ORDER BY id")]


def counters(readings):
    return sorted(reading["counter"] for reading in readings)


async def connected(gateway):
    await radio_state(gateway, "lora", "listening")
    await eventually(lambda: gateway.status()["broker"]["connected"])


@pytest.mark.parametrize("version", ["5", "3.1.1"])
async def test_a_reading_as_the_manual_shows_it(lora, broker, subscriber, version):
    lora.use_broker(broker, version=version)
    async with lora.gateway() as gateway:
        await connected(gateway)
        lora.transmit("lora", gas(311), rssi_dbm=-87, snr_db=5)
        (reading,) = await delivered(subscriber, 1)
        assert await eventually(lambda: subscriber.json("modegate/face-3/latest/ch4-return")) == [reading]
        assert (await eventually(lambda: subscriber.json("modegate/face-3/status")))[-1]["online"]
    await eventually(lambda: not subscriber.json("modegate/face-3/status")[-1]["online"])
    assert subscriber.json("modegate/face-3/readings/ch4-return") == [reading]
    assert abs(datetime.fromisoformat(reading.pop("time")).timestamp() - time.time()) < 60
    assert reading == {
        "id": f"face-3-{gateway.context.token}-1",
        "gateway": "face-3",
        "sensor": "ch4-return",
        "radio": "lora",
        "mode": "default",
        "rssi_dbm": -87,
        "snr_db": 5,
        "counter": 311,
        "values": {"ch4_percent": 0.42},
        "units": {"ch4_percent": "%"},
        "raw": "000c0137002a",
    }
    assert stored(lora) == []
    assert [
        json.loads(body)["counter"] for body in store.stored_bodies(lora.state_dir, 0, 2**60, undelivered=False)
    ] == [311]


async def test_a_broker_that_is_stopped_and_started(lora, broker, subscriber):
    lora.use_broker(broker)
    async with lora.gateway() as gateway:
        await connected(gateway)
        lora.transmit("lora", gas(0))
        await delivered(subscriber, 1)
        broker.stop()
        await eventually(lambda: not gateway.status()["broker"]["connected"])
        for counter in range(1, 50):
            lora.transmit("lora", gas(counter))
        await eventually(lambda: counters(stored(lora))[-49:] == list(range(1, 50)))
        broker.start()
        readings = await delivered(subscriber, 50)
        await eventually(lambda: stored(lora) == [])
        await eventually(lambda: subscriber.json("modegate/+/latest/+")[-1]["counter"] == 49)
    assert [reading["counter"] for reading in readings] == list(range(50))
    assert all(reading["late"] for reading in readings[1:])
    latest = [reading["counter"] for reading in subscriber.json("modegate/+/latest/+")]
    assert latest == sorted(latest)


async def test_a_thousand_readings_outlive_a_kill_before_any_connection(lora, tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    lora.use_broker(broker)
    async with lora.process() as process:
        await lora.listening()
        for counter in range(1000):
            lora.transmit("lora", gas(counter))
            await asyncio.sleep(0.001)
        await asyncio.sleep(3)  # the promise itself is about this delay
        process.kill()
    with broker, Subscriber(broker.port) as subscriber:
        async with lora.process():
            readings = await delivered(subscriber, 1000)
    assert [reading["counter"] for reading in readings] == list(range(1000))
    assert all(reading["late"] and reading["values"] == {"ch4_percent": 0.42} for reading in readings)
    arrivals = [at for topic, _, at in subscriber.messages if "/readings/" in topic]
    assert arrivals[-1] - arrivals[0] > 3, "the backlog must be paced"


async def test_a_refused_reading_is_kept_reported_and_delivered_once_the_acl_is_mended(
    lora, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(outbox, "REFUSED_RETRY_S", 1.0)
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic write modegate/face-3/status\ntopic write modegate/face-3/readings/lora-7\n")
    with Mosquitto(tmp_path / "broker", f"acl_file {acl}") as broker, Subscriber(broker.port) as subscriber:
        lora.use_broker(broker)
        async with lora.gateway() as gateway:
            await connected(gateway)
            lora.transmit("lora", gas(1))
            lora.transmit("lora", gas(2, sender=7))

            def reported():
                return [status["outbox"]["last_refusal"] for status in subscriber.json("modegate/face-3/status")]

            await eventually(lambda: "modegate/face-3/readings/ch4-return: Not authorized" in reported())
            await eventually(lambda: counters(stored(lora)) == [1])
            assert counters(await delivered(subscriber, 1)) == [2], "one refusal must not hold up the rest"
            assert "refused a reading" in caplog.text
            (kept,) = stored(lora)

            acl.write_text("topic readwrite #\n")
            broker.reload()
            assert (await delivered(subscriber, 2))[1] == kept | {"late": True}
            await eventually(lambda: reported()[-1] is None and stored(lora) == [])


async def test_a_frozen_broker_is_left_and_redeliveries_keep_their_ids(lora, broker, subscriber, monkeypatch):
    monkeypatch.setattr(mqtt_connection, "SILENCE_S", 1.0)
    lora.use_broker(broker)
    async with lora.gateway() as gateway:
        await connected(gateway)
        broker.process.send_signal(signal.SIGSTOP)
        for counter in range(30):
            lora.transmit("lora", gas(counter))
        await eventually(lambda: not gateway.status()["broker"]["connected"])
        await eventually(lambda: len(stored(lora)) == 30)
        broker.process.send_signal(signal.SIGCONT)
        await eventually(lambda: stored(lora) == [])
    assert counters(await delivered(subscriber, 30)) == list(range(30))


async def test_live_readings_pass_the_backlog(lora, broker, subscriber):
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        for counter in range(100):
            lora.transmit("lora", gas(counter))
        await eventually(lambda: len(gateway.heard) == 100)
    lora.use_broker(broker, drain_per_s=2)
    async with lora.gateway() as gateway:
        await connected(gateway)
        lora.transmit("lora", gas(500))
        await eventually(lambda: 500 in counters(subscriber.readings()))
    assert len(subscriber.readings()) < 100
    assert len(stored(lora)) + len(subscriber.readings()) >= 101


async def test_a_full_outbox_sheds_the_oldest_of_the_lowest_priority(lora):
    lora.settings["outbox_readings"] = 5
    lora.settings["sensors"]["ch4-return"]["priority"] = 5
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        for counter in range(10):
            lora.transmit("lora", gas(counter, sender=12 if counter < 3 else 7))
        await eventually(lambda: gateway.status()["outbox"]["shed"] == 5)
    assert counters(stored(lora)) == [0, 1, 2, 8, 9]


async def test_a_failed_disk_stops_nothing(lora, broker, subscriber):
    obstacle = lora.state_dir / store.FILE_NAME
    obstacle.mkdir(parents=True)
    lora.use_broker(broker)
    broker.stop()
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        lora.transmit("lora", gas(1))
        await eventually(lambda: gateway.heard and gateway.status()["outbox"]["disk_error"])
        broker.start()
        await delivered(subscriber, 1)
        lora.transmit("lora", gas(2))
        assert counters(await delivered(subscriber, 2)) == [1, 2]
        obstacle.rmdir()
        await eventually(lambda: gateway.status()["outbox"]["disk_error"] is None)


async def test_a_damaged_database_is_set_aside_and_a_newer_one_left_alone(lora):
    path = lora.state_dir / store.FILE_NAME
    lora.state_dir.mkdir()
    path.write_bytes(b"not a database" * 100)
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        lora.transmit("lora", gas(1))
        await eventually(lambda: gateway.heard and gateway.status()["outbox"]["damaged_files"] == 1)
    assert counters(stored(lora)) == [1]
    assert path.with_name("damaged-readings.db").read_bytes().startswith(b"not a database")

    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    async with lora.gateway() as gateway:
        assert "upgrade modegate" in await eventually(lambda: gateway.status()["outbox"]["disk_error"])
    assert counters(stored(lora)) == [1]


async def test_tls_with_a_client_certificate_and_a_password(lora, tmp_path, caplog):
    authority, stranger = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs")
    server, client = authority.issue("broker"), authority.issue("face-3")
    passwords, secure_port = tmp_path / "passwords", free_port()
    await (await asyncio.create_subprocess_exec("mosquitto_passwd", "-b", "-c", passwords, "face-3", "s3cret !")).wait()
    lines = [
        f"password_file {passwords}",
        f"listener {secure_port} 127.0.0.1",
        *(f"cafile {authority.file}", f"certfile {server[0]}", f"keyfile {server[1]}", "require_certificate true"),
    ]
    password_file = tmp_path / "password"
    password_file.write_text("wrong")
    tls = {"ca_file": str(stranger.file), "cert_file": str(client[0]), "key_file": str(client[1])}
    with Mosquitto(tmp_path / "broker", *lines) as broker, Subscriber(broker.port) as subscriber:
        lora.use_broker(broker, port=secure_port, username="face-3", password_file=str(password_file), tls=tls)
        async with lora.gateway() as gateway:
            await radio_state(gateway, "lora", "listening")
            for counter in range(40):
                lora.transmit("lora", gas(counter))
            await eventually(lambda: "not trusted" in (gateway.status()["broker"]["error"] or ""))
            stranger.file.write_bytes(authority.file.read_bytes())
            await eventually(lambda: "Not authorized" in gateway.status()["broker"]["error"])
            password_file.write_bytes(b"\xef\xbb\xbfs3cret !\r\n")
            assert counters(await delivered(subscriber, 40)) == list(range(40))
            assert "s3cret" not in caplog.text + json.dumps(gateway.status())


async def test_two_gateways_with_one_name_both_deliver_and_say_so(lora, broker, subscriber):
    lora.use_broker(broker)
    async with lora.gateway() as first:
        await connected(first)
        assert not first.status()["name_in_use_twice"]
        lora.settings |= {
            "state_dir": "other",
            "radios": {"lora": {"driver": "rak3172", "port": "/missing", "payload": "gas-node"}},
        }
        async with lora.gateway() as second:
            await eventually(lambda: first.status()["name_in_use_twice"] and second.status()["name_in_use_twice"])
            lora.emulators["lora"].air.transmit(lora.emulators["lora"].example({}, 1))
            await delivered(subscriber, 1)

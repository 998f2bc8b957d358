import asyncio
import shutil

import pytest

from modegate.agent.cli import main
from modegate.agent.federation import topics
from modegate.agent.service.mqtt_connection import BrokerError, Connection, Message
from support.fleet import Fleet, broker_settings
from support.waiting import eventually


@pytest.fixture
async def fleet(tmp_path):
    async with Fleet(tmp_path, ["a", "b"]) as fleet:
        yield fleet


async def may_publish(session, topic):
    answer = asyncio.get_running_loop().create_future()
    (await eventually(lambda: session.connection)).publish(topic, b"x", True, answer.set_result)
    return await answer is None


async def may_connect(part, port):
    connection = Connection(lambda _: None, lambda: None)
    try:
        await connection.open(broker_settings(part, port), "any")
    except BrokerError:
        return False
    finally:
        connection.close()
    return True


async def test_each_account_writes_only_its_own_topics(fleet):
    parts = {"a": fleet.part("a"), "aggregator": fleet.keys / "aggregator", "room": fleet.keys / "control-room"}
    sessions = {name: await fleet.session(part) for name, part in parts.items()}
    writers = {
        "modegate/a/readings/gas": ["a"],
        topics.from_gateway("a"): ["a"],
        topics.from_gateway("b"): [],
        "modegate/b/status": [],
        "modegate/b/send/fan": ["room"],
        topics.CALL: ["aggregator"],
        topics.to_gateway("b"): ["aggregator"],
    }
    for topic, wanted in writers.items():
        assert [name for name, session in sessions.items() if await may_publish(session, topic)] == wanted, topic


async def test_a_gateway_reads_what_it_needs_and_no_readings(fleet):
    a, b = [await fleet.session(fleet.part(name)) for name in "ab"]
    aggregator, room = [await fleet.session(fleet.keys / name) for name in ("aggregator", "control-room")]
    hidden = [(b, "modegate/b/readings/gas"), (b, topics.from_gateway("b")), (aggregator, topics.to_gateway("b"))]
    shown = [(a, "modegate/a/status"), (room, "modegate/a/send/fan"), (b, "modegate/b/neighbours")]
    shown += [(aggregator, topics.CALL), (aggregator, topics.to_gateway("a"))]
    for session, topic in hidden + shown:
        assert await may_publish(session, topic)
    seen, seen_by_room = set(), set()
    a.subscribe("#", lambda message: seen.add(message.topic))
    room.subscribe("#", lambda message: seen_by_room.add(message.topic))
    aggregator.notify(Message(topics.CALL, b"last"))
    await eventually(lambda: len(seen) >= len(shown) and "modegate/b/readings/gas" in seen_by_room)
    assert await may_publish(a, "modegate/a/anything")  # its answer comes after all that was retained
    assert seen == {topic for _, topic in shown}


async def test_a_revoked_gateway_is_silenced_and_stays_out_when_its_name_is_given_again(fleet, tmp_path):
    stolen = shutil.copytree(fleet.part("a"), tmp_path / "stolen")
    session = await fleet.session(stolen)
    assert await may_publish(session, "modegate/a/status")
    assert main(["fleet", "revoke", str(fleet.keys), "a"]) == 0
    fleet.broker.reload()
    async with asyncio.timeout(30):
        while await may_publish(session, "modegate/a/status"):
            pass
    assert main(["fleet", "add", str(fleet.keys), "a"]) == 0
    fleet.broker.reload()
    assert await may_connect(fleet.part("a"), fleet.broker.port)
    assert not await may_connect(stolen, fleet.broker.port)


def init(folder, *words):
    return main(["fleet", "init", str(folder), "--broker", "mqtt.mine.example", *words])


def test_keys_are_private_and_each_part_holds_only_its_own(tmp_path, capsys):
    assert init(tmp_path / "fleet", "a") == 0
    keys = {str(path.relative_to(tmp_path / "fleet")): path.stat().st_mode & 0o77 for path in tmp_path.rglob("*.key")}
    own = ["aggregator/aggregator", "aggregator/signing", "authority/ca", "broker/broker", "gateways/a/gateway"]
    assert keys == {f"{name}.key": 0 for name in [*own, "control-room/control-room"]}
    assert main(["aggregate", "--check", "--config", str(tmp_path / "fleet/aggregator/aggregator.yaml")]) == 0
    assert "The file is good" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["../up", "a/b", "#", "@aggregator", "a\nuser b", "a ", "矿" * 30, "FIRST"])
def test_a_name_that_would_bend_the_acl_is_refused_before_anything_is_written(tmp_path, name):
    assert init(tmp_path / "fleet", "first", name) == 2
    assert not (tmp_path / "fleet").exists()


def test_mistakes_name_the_way_out(tmp_path, capsys):
    folder, config = tmp_path / "fleet", tmp_path / "fleet/aggregator/aggregator.yaml"
    init(folder, "face-3")
    config.write_text(config.read_text().replace("signing.key", "aggregator.key"))
    mistakes = {
        "not empty": ["fleet", "init", folder, "b", "--broker", "host"],
        "the port as --port": ["fleet", "init", tmp_path / "other", "b", "--broker", "host:8883"],
        "revoke it first": ["fleet", "add", folder, "face-3"],
        "Did you mean 'face-3'": ["fleet", "revoke", folder, "face3"],
        "not a fleet's folder": ["fleet", "add", tmp_path, "b"],
        "not the aggregator's secret key": ["aggregate", "--check", "--config", config],
    }
    for advice, words in mistakes.items():
        assert main(list(map(str, words))) == 2
        assert advice in capsys.readouterr().err

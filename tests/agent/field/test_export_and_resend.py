import csv
import io
import json
import os
import time
from argparse import ArgumentTypeError

import pytest

from modegate.agent.cli import main
from modegate.agent.cli.stored_files import moment_ms
from modegate.agent.field import export
from modegate.agent.gateway.reading import Reading, iso_time, to_json
from modegate.agent.gateway.settings import StorageSettings
from modegate.agent.gateway.store import Store, stored_bodies
from support.field import HOSTILE, gas_site, hear, run
from support.gateway import gas
from support.waiting import eventually


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def reading(number, sensor="ch4", **values):
    fields = {"id": f"g-ab-{number}", "time": iso_time(number * 1000), "sensor": sensor, "values": values}
    return Reading(sensor, number * 1000, 1, to_json(fields))


@pytest.fixture
def stopped(tmp_path):
    """The arguments for a stopped gateway, in which reading 2 is stored three times."""
    store = Store(tmp_path / "state", StorageSettings())
    store.archive([reading(1, a=1), reading(2, b=2)], False)
    store.archive([reading(2, b=2), reading(3, "other", time=3)], False)
    store.write({1: reading(2, b=2), 2: reading(4, a=-4)}, [])
    store.close()
    (tmp_path / "g.yaml").write_text("state_dir: state\nradios: ][")
    return ["export", "--config", str(tmp_path / "g.yaml")]


def test_each_reading_once_with_a_column_a_value(stopped, capfd):
    assert main(stopped) == 0
    found = [(row["a"], row["b"], row["values.time"]) for row in rows(capfd.readouterr().out)]
    assert found == [("1", "", ""), ("", "2", ""), ("", "", "3"), ("-4", "", "")]


def test_values_past_the_last_column_are_kept(stopped, capfd, monkeypatch):
    monkeypatch.setattr(export, "MAX_VALUE_COLUMNS", 1)
    main(stopped)
    assert rows(capfd.readouterr().out)[1]["other_values"] == '{"b": 2}'


def test_by_time_and_sensor_as_json_lines(stopped, tmp_path):
    span = ["--since", "1970-01-01 00:00:02Z", "--until", "1970-01-01T01:00:04+01:00"]
    assert main([*stopped, *span, "--sensor", "CH4", "-o", str(tmp_path / "out.jsonl")]) == 0
    assert (tmp_path / "out.jsonl").read_bytes() == reading(2, b=2).body + b"\n"


def test_a_misspelt_sensor_is_named(stopped, capfd):
    assert main([*stopped, "--sensor", "ch-4"]) == 0
    assert "No stored reading is from 'ch-4'. Did you mean 'ch4'?" in capfd.readouterr().err


def test_the_gateways_own_files_are_safe(stopped, tmp_path):
    state = tmp_path / "state"
    for path in (state, *state.iterdir()) if os.geteuid() == 0 else ():
        os.chown(path, 4321, 4321)
    assert main(stopped) == 0
    assert {path.stat().st_uid for path in state.iterdir()} == {state.stat().st_uid}
    for own in (state / "readings.db", tmp_path / "g.yaml"):
        assert main([*stopped, "-o", str(own)]) == 2


def test_a_damaged_store_is_named(stopped, tmp_path, capfd):
    (tmp_path / "state/readings.db").write_bytes(b"x" * 5000)
    assert main(stopped) == 1
    assert "readings.db: file is not a database" in capfd.readouterr().err


def test_times_as_people_type_them():
    assert moment_ms("1.5 H") == pytest.approx((time.time() - 5400) * 1000, abs=60_000)
    for ambiguous in ("01/02/2027", "12", "yesterday"):
        with pytest.raises(ArgumentTypeError):
            moment_ms(ambiguous)


async def test_export_has_the_delivered_and_the_waiting_and_keeps_text_as_text(bench, broker):
    await gas_site(bench, **{HOSTILE: {}})
    bench.use_broker(broker)
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 1, 2)
        await eventually(lambda: gateway.status()["outbox"]["delivered"] == 2)
        broker.stop()
        await hear(bench, gateway, {"id": "@x", "note": "=cmd()\x1b[2J"})
        await eventually(lambda: gateway.context.outbox.store.tally.waiting)
        outcome = await run(bench, "export")
    assert [(row["sensor"][:7], row["ch4_percent"], row["note"]) for row in rows(outcome.out)] == [
        *[("'=cmd()", "0.42", "")] * 2,
        ("lora-@x", "", "'=cmd()\\x1b[2J"),
    ]


async def test_resend_repeats_the_history_and_changes_nothing_else(bench, broker, subscriber):
    await gas_site(bench, **{HOSTILE: {}})
    bench.use_broker(broker, drain_per_s=100)
    async with bench.gateway() as gateway:
        await eventually(lambda: gateway.status()["broker"]["connected"])
        await hear(bench, gateway, *range(30), gas(1, 99))
        await eventually(lambda: any(it["counter"] == 29 for it in subscriber.json("modegate/+/latest/+")))
        first, before = (
            await eventually(lambda: len(subscriber.readings()) == 31 and subscriber.readings()),
            len(subscriber.messages),
        )
        assert (await run(bench, "resend", "--since", "1h")).out == "Resent 31 reading(s).\n"
        await eventually(lambda: len(subscriber.json("modegate/+/readings/+")) == 62)
        again = [it for it in subscriber.messages[before:] if not it[0].endswith("/status")]
        assert [json.loads(body) for _, body, _ in again] == [it | {"late": True} for it in first]
        assert {topic for topic, *_ in again} <= {topic for topic, *_ in subscriber.messages[:before]}

        broker.stop()
        await eventually(lambda: not gateway.status()["broker"]["connected"])
        assert "not connected" in (await run(bench, "resend", "--since", "1h")).err
    assert len(list(stored_bodies(bench.state_dir, 0, 2**50, undelivered=True))) == 31

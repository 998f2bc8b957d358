"""Which packets become readings, under what name, and with what values."""

import json
from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from modegate.agent.gateway import repeats
from modegate.agent.gateway.config import load_config
from modegate.agent.gateway.intake import Intake
from modegate.agent.gateway.reading import topic_level
from modegate.agent.gateway.wall_clock import WallClock
from modegate.drivers.packet import Packet
from support.gateway import GAS_NODE, gas

THERMOMETER = "A4:C1:38:00:00:01"
BTHOME = bytes.fromhex("4002c409")
IBEACON = bytes.fromhex("0215") + bytes(20) + b"\xc5"
SETTINGS = {
    "gateway": "face-3",
    "radios": {
        "lora": {"driver": "rak3172", "port": "/a", "payload": "gas-node"},
        "both": {"driver": "rak3172", "port": "/b", "payload": ["gas-node", "dust-node"]},
        "reyax": {"driver": "rylr", "port": "/c", "payload": "line"},
        "tags": {"driver": "m100", "port": "/d", "region": "eu"},
        "beacons": {"driver": "bluetooth"},
    },
    "payloads": {
        "gas-node": GAS_NODE,
        "dust-node": GAS_NODE | {"fields": [*GAS_NODE["fields"][:2], {"name": "dust", "type": "u16"}]},
        "line": {"format": "text", "fields": [{"name": "door"}]},
    },
    "sensors": {
        "ch4-return": {"radio": "lora", "address": 12},
        "dust": {"radio": "lora", "address": 20, "payload": "dust-node"},
        "lora-7": {"radio": "lora", "address": 8},
        "fast": {"radio": "reyax", "address": 2, "period_s": 1},
        "cap-lamp": {"radio": "beacons", "address": "11:22:33:44:55:66"},
    },
}


@pytest.fixture
def take(tmp_path):
    (tmp_path / "gateway.yaml").write_text(yaml.safe_dump(SETTINGS))
    config = load_config(tmp_path / "gateway.yaml")

    def take(radio, data, *, listened_s=0.0, **details):
        heard = intake.take(Packet(data, **details), config.radios[radio], config.modes[radio], listened_s)
        return heard and heard.reading and json.loads(heard.reading.body)

    take.drops = Counter()
    intake = Intake(config, "8f2c", WallClock(print), take.drops)
    return take


def test_zero_is_a_value_and_invalid_is_null(take):
    assert take("lora", gas(0, hundredths=0)).items() >= {"counter": 0, "values": {"ch4_percent": 0}}.items()
    assert take("lora", gas(1, hundredths=65535))["values"] == {"ch4_percent": None}


@pytest.mark.parametrize(
    ("radio", "data", "cause"), [("lora", gas(1) + b"!", "gas-node"), ("both", gas(1), "more than")]
)
def test_foreign_bytes_are_delivered_raw_and_never_as_gas(take, radio, data, cause):
    reading = take(radio, data)
    assert (reading["sensor"], reading["raw"]) == (f"{radio}-unknown", data.hex())
    assert cause in reading["error"]
    assert "values" not in reading


def test_a_sensors_own_payload_applies_to_it_alone(take):
    assert take("lora", gas(1, sender=20))["values"] == {"dust": 42}
    assert take("lora", gas(1, sender=21))["values"] == {"ch4_percent": 0.42}


def test_a_stranger_cannot_take_a_sensors_name(take):
    assert [take("lora", gas(1, sender=sender))["sensor"] for sender in (6, 7, 8)] == ["lora-6", "lora-7~", "lora-7"]


def test_a_repeat_has_the_same_sender_counter_and_bytes(take):
    packets = [gas(1), gas(2), gas(1), gas(1, hundredths=43), gas(1, sender=13)]
    assert [bool(take("lora", data, at=100 * at)) for at, data in enumerate(packets)] == [True, True, False, True, True]


def test_without_a_counter_only_a_prompt_retry_is_a_repeat(take):
    def kept(address, *packets):
        return [at for at, data in packets if take("reyax", data, address=address, at=at)]

    assert kept("1", (0, b"1"), (2, b"1"), (4, b"1"), (60, b"1")) == [0, 4, 60]
    assert kept("3", (0, b"1"), (1, b"0"), (2, b"1")) == [0, 1, 2]
    assert kept("2", (0, b"1"), (0.2, b"1"), (1, b"1")) == [0, 1]


def test_a_tag_is_one_reading_a_visit_though_the_reader_takes_turns(take):
    def seen(at, listened_s):
        return bool(take("tags", b"\x30\x00", address="3000", content="epc", at=at, listened_s=listened_s))

    assert sum(seen(at / 10, at / 10) for at in range(600)) == 1
    assert not seen(80, 60.2), "the reader was off meanwhile"
    assert seen(100, 80), "it listened, and the tag was gone"
    assert seen(1000, 80.1)


def test_bluetooth_strangers_are_recorded_only_in_a_sensor_format(take):
    assert take("beacons", BTHOME, address=THERMOMETER, content="service:fcd2")["values"] == {"temperature_c": 25}
    assert take("beacons", IBEACON, address=THERMOMETER, content="manufacturer:004c") is None
    assert take("beacons", b"earbuds", address=THERMOMETER, content="manufacturer:0075") is None
    assert take("beacons", IBEACON, address="11:22:33:44:55:66", content="manufacturer:004c")["sensor"] == "cap-lamp"
    assert take.drops == {"passer_by": 2}


def test_a_flood_of_senders_is_bounded_and_counted(take, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_SENDERS", 10)
    assert all(take("lora", gas(1, sender=100 + sender)) for sender in range(25))
    assert take.drops == {"sender_forgotten": 15}


def test_senders_of_yesterday_make_room_without_a_drop(take, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_SENDERS", 10)
    assert all(take("lora", gas(1, sender=100 + sender), at=10_000 * sender) for sender in range(25))
    assert not take.drops


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_is_one_topic_level_of_its_own(name, other):
    level = topic_level(name)
    assert level.isprintable()
    assert not set(level) & set("/+#")
    assert topic_matches_sub("readings/+", f"readings/{level}")
    assert (level == topic_level(other)) == (name == other)

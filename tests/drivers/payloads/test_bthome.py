from datetime import datetime

import pytest
from bthome_ble import BTHomeBluetoothDeviceData
from bthome_ble.const import MEAS_TYPES
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from habluetooth import BluetoothServiceInfoBleak
from hypothesis import given
from hypothesis import strategies as st

from modegate.drivers.packet import Packet
from modegate.drivers.payloads.bthome import BtHome, BtHomeSettings
from modegate.drivers.payloads.format import Decoded, MisfitError
from support.payloads import BTHOME_ADDRESS, BTHOME_KEY, BTHOME_KEYS, build

PLAIN = BtHome(BtHomeSettings())
EXAMPLES = """0161 battery_percent 97; 02CA09 temperature_c 25.06; 03BF13 humidity_percent 50.55;
04138A01 pressure_hpa 1008.83; 05138A14 illuminance_lx 13460.67; 08CA06 dew_point_c 17.38; 3D0960 count 24585;
0A138A14 energy_kwh 1346.067; 0B021B00 power_w 69.14; 0C020C voltage_v 3.074; 0D120C pm25_ug_m3 3090;
12E204 co2_ppm 1250; 133301 tvoc_ug_m3 307; 14020C moisture_percent 30.74; 2E23 humidity_percent 35; 3A01 button press;
3F020C rotation_deg 307.4; 400C00 distance_mm 12; 414E00 distance_m 7.8; 434E34 current_a 13.39; 444E34 speed_m_s 133.9;
451101 temperature_c 27.3; 49DC87 flow_m3_h 34.78; 4A020C voltage_v 307.4; 518756 acceleration_m_s2 22.151;
57EA temperature_c -22; 61AC0D rotational_speed_rpm 3500; 1501 battery_low True; 1701 carbon_monoxide True;
1A00 door_open False; 1C01 gas True; 2001 wet True; 2101 motion True; 2301 occupancy True; 2601 problem True;
2901 smoke True; 2B01 tamper True; 2C01 vibration True; 2D01 window_open True; 3C0103 dimmer_steps -3;
53024F4B text OK; 5402ABCD bytes abcd; 3B010305 command 0305; 58EB temperature_c -7.35"""
# Without events and text, and without 0x58, whose steps of 0.35 bthome-ble rounds to one decimal.
# BTHome gains objects, and one that a later bthome-ble knows is no disagreement.
NEWEST_OBJECT = 0x67
MEASUREMENTS = sorted({it for it in MEAS_TYPES if it <= NEWEST_OBJECT} - {0x00, 0x3A, 0x3B, 0x3C, 0x53, 0x54, 0x58})


def advertisement(data, address=BTHOME_ADDRESS):
    return Packet(bytes.fromhex(data) if isinstance(data, str) else data, address, "service:fcd2")


def encrypted(objects, counter, key=BTHOME_KEY):
    count = counter.to_bytes(4, "little")
    nonce = bytes.fromhex(BTHOME_ADDRESS.replace(":", "") + "d2fc41") + count
    sealed = AESCCM(bytes.fromhex(key), 4).encrypt(nonce, objects, None)
    return advertisement(b"\x41" + sealed[:-4] + count + sealed[-4:])


@pytest.fixture
def keyed():
    return build("{format: bthome, keys: keys.txt}", BTHOME_KEYS)


def test_each_example_object():
    for sent, name, value in map(str.split, EXAMPLES.split(";")):
        assert {key: str(got) for key, got in PLAIN.decode(advertisement("40" + sent)).values.items()} == {name: value}


def test_packet_id_units_and_a_second_sensor_of_a_kind():
    assert PLAIN.decode(advertisement("44 0009 02C409 02CA09 03BF13 F00100")) == Decoded(
        {"temperature_c": 25, "temperature_c_2": 25.06, "humidity_percent": 50.55},
        {"temperature_c": "°C", "temperature_c_2": "°C", "humidity_percent": "%"},
        counter=9,
    )


@pytest.mark.parametrize(("rest", "error"), [("EE 03BF13", "unknown"), ("03BF", "cut short"), ("53", "cut short")])
def test_what_came_before_a_bad_object_is_kept(rest, error):
    decoded = PLAIN.decode(advertisement("40 02C409" + rest))
    assert decoded.values == {"temperature_c": 25}
    assert error in decoded.error


@pytest.mark.parametrize(
    "foreign", [Packet(bytes.fromhex("4002C409")), advertisement("2002C409"), advertisement("40EE")]
)
def test_foreign_bytes(foreign):
    with pytest.raises(MisfitError):
        PLAIN.decode(foreign)


def test_the_published_encrypted_example(keyed):
    sent = advertisement("41 E445F3C9962B 33221100 6C7C4519")
    decoded = keyed.decode(sent)
    assert (decoded.values, decoded.counter) == ({"temperature_c": 25.06, "humidity_percent": 50.55}, 0x112233)
    with pytest.raises(MisfitError, match="no row"):
        PLAIN.decode(sent)


def test_a_repeat_decodes_but_a_replay_does_not(keyed):
    keyed.decode(encrypted(b"\x01\x61", 7))
    assert keyed.decode(encrypted(b"\x01\x60", 8)) == keyed.decode(encrypted(b"\x01\x60", 8))
    for old in (encrypted(b"\x01\x61", 7), encrypted(b"\x01\x59", 8)):
        with pytest.raises(MisfitError, match="replay"):
            keyed.decode(old)


def test_a_forgery_neither_decodes_nor_locks_the_sensor_out(keyed):
    for forged in (encrypted(b"\x01\x61", 2**32 - 1, "00" * 16), advertisement("40 0161")):
        with pytest.raises(MisfitError):
            keyed.decode(forged)
    assert keyed.decode(encrypted(b"\x01\x61", 1)).values == {"battery_percent": 97}
    assert keyed.decode(advertisement("40 0161", "A4:C1:38:00:00:01")).values == {"battery_percent": 97}


def bthome_ble_values(data, key=None):
    service_data = {"0000fcd2-0000-1000-8000-00805f9b34fb": data}
    info = BluetoothServiceInfoBleak(
        *("node", BTHOME_ADDRESS, -60, {}, service_data, list(service_data), "test", None, None, False, 1.0, None)
    )
    update = BTHomeBluetoothDeviceData(key).update(info)
    found = [*update.entity_values.items(), *update.binary_entity_values.items()]
    values = [value.native_value for name, value in found if name.key != "signal_strength"]
    return [value.timestamp() if isinstance(value, datetime) else value for value in values]


def test_bthome_ble_agrees_on_every_object():
    for kind in MEASUREMENTS:
        for filler in (b"\x01\x02\x03\x04", b"\xfe\xfd\xfc\xfb", bytes(4)):
            data = bytes([0x40, kind]) + filler[: MEAS_TYPES[kind].data_length]
            assert list(PLAIN.decode(advertisement(data)).values.values()) == pytest.approx(bthome_ble_values(data))


@given(st.dictionaries(st.sampled_from(MEASUREMENTS), st.binary(min_size=4, max_size=4), min_size=2, max_size=5))
def test_bthome_ble_agrees_on_generated_encrypted_payloads(objects):
    plain = b"".join(bytes([kind]) + objects[kind][: MEAS_TYPES[kind].data_length] for kind in sorted(objects))
    sent = encrypted(plain, 500)
    ours = build("{format: bthome, keys: keys.txt}", BTHOME_KEYS).decode(sent).values.values()
    assert sorted(ours) == pytest.approx(sorted(bthome_ble_values(sent.data, bytes.fromhex(BTHOME_KEY))))

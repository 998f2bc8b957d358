"""The formats that are one fixed record: Ruuvi, iBeacon, Eddystone-TLM, XBee samples and tags."""

import pytest

from modegate.drivers.payloads.format import MisfitError
from support.payloads import build, packet


def decode(name, digits, content=""):
    return build(f"{{format: {name}}}").decode(packet(digits, content))


@pytest.mark.parametrize(
    ("sent", "values", "counter"),
    [
        (
            "0512FC5394C37C0004FFFC040CAC364200CDCBB8334C884F",
            [24.3, 53.49, 1000.44, 0.004, -0.004, 1.036, 2.977, 4, 66],
            205,
        ),
        (
            "057FFFFFFEFFFE7FFF7FFF7FFFFFDEFEFFFECBB8334C884F",
            [163.835, 163.835, 1155.34, *[32.767] * 3, 3.646, 20, 254],
            65534,
        ),
        ("058001000000008001800180010000000000CBB8334C884F", [-163.835, 0, 500, *[-32.767] * 3, 1.6, -40, 0], 0),
        ("058000FFFFFFFF800080008000FFFFFFFFFFFFFFFFFFFFFF", [None] * 9, None),
    ],
)
def test_ruuvis_official_vectors(sent, values, counter):
    decoded = decode("ruuvi", sent, "manufacturer:0499")
    names = "temperature_c humidity_percent pressure_hpa acceleration_x_g acceleration_y_g acceleration_z_g battery_v"
    assert decoded.values == dict(zip([*names.split(), "tx_power_dbm", "movement_count"], values, strict=True))
    assert decoded.counter == counter


def test_ibeacon():
    decoded = decode("ibeacon", "0215 426C7565436861726D426561636F6E73 0EFE 1355 C5", "manufacturer:004c")
    assert list(decoded.values.values()) == ["426c7565-4368-6172-6d42-6561636f6e73", 3838, 4949, -59]
    assert not build("{format: ibeacon}").marks_sensor


@pytest.mark.parametrize(("sent", "battery_v", "temperature_c"), [("0BFE1C00", 3.07, 28), ("00008000", None, None)])
def test_eddystone_tlm(sent, battery_v, temperature_c):
    assert decode("eddystone-tlm", f"2000 {sent} 00000708 00003E7C", "service:feaa").values == {
        "battery_v": battery_v,
        "temperature_c": temperature_c,
        "advertisement_count": 1800,
        "uptime_s": 1599.6,
    }


def test_xbee_samples():
    values = decode("xbee-io", "01 001C 02 0014 0225", "xbee:io").values
    assert values == {"dio2": True, "dio3": False, "dio4": True, "ad1_counts": 549}
    assert decode("xbee-io", "01 0000 81 0000 0B00", "xbee:io").values == {"ad0_counts": 0, "supply_counts": 2816}


def test_tags():
    assert decode("epc", "30751feb705c5904e3d50d70").values == {"epc": "30751FEB705C5904E3D50D70"}
    assert decode("uid", "e63ae5d5").values == {"uid": "E63AE5D5"}


@pytest.mark.parametrize(
    ("name", "sent", "content"),
    [
        ("ruuvi", "03" + "00" * 23, "manufacturer:0499"),
        ("ruuvi", "05" + "00" * 23, "manufacturer:004c"),
        ("ibeacon", "1005" + "00" * 21, "manufacturer:004c"),
        ("eddystone-tlm", "2001" + "00" * 12, "service:feaa"),
        ("xbee-io", "01 001C 02 0014", "xbee:io"),
        ("epc", "307500", ""),
        ("uid", "e63ae5d500", ""),
    ],
)
def test_near_misses(name, sent, content):
    with pytest.raises(MisfitError):
        decode(name, sent, content)

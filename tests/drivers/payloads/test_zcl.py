import struct

import pytest

from modegate.agent.service.errors import InputError
from modegate.drivers.payloads.format import MisfitError
from modegate.drivers.payloads.zcl import Zcl, ZclSettings
from support.payloads import build, packet

ZCL = Zcl(ZclSettings())


@pytest.mark.parametrize(
    ("cluster", "sent", "values"),
    [
        ("0402", "18 01 0A 0000 29 CA09", {"temperature_c": 25.06}),
        ("0405", "18 02 0A 0000 21 BF13", {"humidity_percent": 50.55}),
        ("0402", "18 03 0A 0000 29 0080", {"temperature_c": None}),
        ("0001", "18 04 0A 2000 20 1E 2100 20 C8", {"battery_v": 3.0, "battery_percent": 100}),
        ("040d", "18 05 0A 0000 39 17B7D139", {"co2_ppm": 400}),
        ("0402", "1C 5F11 06 0A 0000 29 0CFE", {"manufacturer_115f_0402_0000": -500}),
        ("0402", "18 07 01 0000 00 29 CA09", {"temperature_c": 25.06}),
        ("0402", "18 07 01 0100 86 0000 00 29 0000", {"temperature_c": 0}),
        ("0402/2", "18 01 0A 0000 29 CA09", {"temperature_c_2": 25.06}),
        ("040c", "18 05 0A 0000 39 0000C07F", {"co_ppm": None}),
        ("040c", "18 05 0A 0000 39 00000000", {"co_ppm": 0}),
        ("0400", "18 01 0A 0000 21 214E", {"illuminance_lx": 100}),
        ("0400", "18 01 0A 0000 21 0000", {"illuminance_lx": 0}),
        ("0406", "18 01 0A 0000 18 02", {"occupancy": False}),
        ("0000", "18 01 0A 0500 42 024F4B", {"attribute_0000_0005": "OK"}),
    ],
)
def test_reports(cluster, sent, values):
    decoded = ZCL.decode(packet(sent, f"zcl:{cluster}"))
    assert (decoded.values, decoded.error) == (values, None)


def test_an_unknown_type_ends_the_report():
    decoded = ZCL.decode(packet("18 01 0A 0000 29 CA09 0100 4C 0102", "zcl:0402"))
    assert (decoded.values, decoded.units) == ({"temperature_c": 25.06}, {"temperature_c": "°C"})
    assert decoded.error == "unknown ZCL type 0x4c"


@pytest.mark.parametrize(
    ("content", "sent"),
    [
        ("", "18 01 0A 0000 29 CA09"),
        ("zcl:0402", "19 01 0A 0000 29 CA09"),
        ("zcl:0402", "18 01 0A 0000 29 CA"),
        ("zcl:0402", "18 01 0A 0000 21 CA09"),
        ("zcl:0402", "18 01 0A"),
    ],
)
def test_what_is_no_standard_report_gives_no_value(content, sent):
    with pytest.raises(MisfitError):
        ZCL.decode(packet(sent, content))


def test_gas_sent_in_ppm_needs_a_scale():
    sent = packet("18 01 0A 0000 39" + struct.pack("<f", 35).hex(), "zcl:040c")
    with pytest.raises(MisfitError, match=r"scale\.co_ppm to 0\.000001"):
        ZCL.decode(sent)
    assert build("{format: zcl, scale: {co_ppm: 0.000001}}").decode(sent).values == {"co_ppm": 35}
    with pytest.raises(InputError, match="co2_ppm"):
        build("{format: zcl, scale: {co: 1}}")

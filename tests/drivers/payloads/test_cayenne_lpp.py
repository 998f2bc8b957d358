import pytest
from cayennelpp import LppFrame
from cayennelpp.lpp_type import LppType
from hypothesis import given
from hypothesis import strategies as st

from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import MisfitError
from support.payloads import build, packet

LPP = build("{format: cayenne-lpp}")
SIZES = {kind: LppType.get_lpp_type(kind).size for kind in range(256) if LppType.get_lpp_type(kind)}


@pytest.mark.parametrize(
    ("sent", "values"),
    [
        ("03670110 056700FF", {"temperature_c_3": 27.2, "temperature_c_5": 25.5}),
        ("0167FFD7", {"temperature_c_1": -4.1}),
        ("067104D2FB2E0000", {"acceleration_x_g_6": 1.234, "acceleration_y_g_6": -1.234, "acceleration_z_g_6": 0}),
        ("018806765FF2960A0003E8", {"latitude_deg_1": 42.3519, "longitude_deg_1": -87.9094, "altitude_m_1": 10}),
        ("026861 0373277F 0402FF38", {"humidity_percent_2": 48.5, "pressure_hpa_3": 1011.1, "analog_input_4": -2}),
    ],
)
def test_published_vectors(sent, values):
    assert LPP.decode(packet(sent)).values == values


@pytest.mark.parametrize("sent", ["", "03670110 05", "03670110 0567", "03670110 056700", "03670110 05EE0000"])
def test_a_packet_must_parse_to_its_end(sent):
    with pytest.raises(MisfitError):
        LPP.decode(packet(sent))


@given(st.permutations(sorted(SIZES)), st.binary(min_size=9, max_size=9))
def test_pycayennelpp_agrees_on_every_type(kinds, filler):
    data = b"".join(bytes([channel, kind]) + filler[: SIZES[kind]] for channel, kind in enumerate(kinds))
    theirs = [number for item in LppFrame.from_bytes(data).data for number in item.value]
    assert list(LPP.decode(Packet(data)).values.values()) == pytest.approx(theirs)

import struct
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.service.errors import InputError
from modegate.drivers.packet import Packet
from modegate.drivers.payloads.binary import Binary, BinaryField, BinarySettings
from modegate.drivers.payloads.format import Decoded, MisfitError
from support.payloads import build, packet

GAS = """[{name: sender, type: u16}, {name: counter, type: u16},
    {name: ch4_percent, type: u16, scale: 0.01, unit: "%", invalid: 65535}]"""


def layout(fields, more="byte_order: big"):
    return build(f"{{format: binary, fields: {fields}, {more}}}")


@pytest.mark.parametrize(("sent", "value"), [("002a", 0.42), ("0000", 0), ("ffff", None), ("0039", 0.57)])
def test_gas_node(sent, value):
    decoded = layout(GAS).decode(packet("000c0137" + sent))
    assert decoded == Decoded({"ch4_percent": value}, {"ch4_percent": "%"}, "12", 311)


@pytest.mark.parametrize(
    "foreign", [packet("000c013700"), packet("000c0137002a00"), packet("18010a000010", "zcl:0006")]
)
def test_foreign_bytes_do_not_fit(foreign):
    with pytest.raises(MisfitError):
        layout(GAS).decode(foreign)


def test_an_address_agrees_however_it_is_typed():
    gas = layout(GAS)
    assert {gas.parse_sender(text) for text in ("12", "0012", "0x0c", "0X0C")} == {"12"}
    for text in ("65536", "-1", "1_2", "twelve"):
        with pytest.raises(ValueError, match="0 to 65535"):
            gas.parse_sender(text)
    assert layout("[{name: a, type: u8}]").parse_sender("12") is None


@given(
    st.integers(-(2**31), 2**31 - 1),
    st.sampled_from(["0.01", "0.1", "0.005", "-2.5"]),
    st.sampled_from(["0", "-273.15"]),
)
def test_scaling_gives_the_exact_decimal(raw, scale, offset):
    field = BinaryField(name="a", type="s32", scale=float(scale), offset=float(offset))
    value = (
        Binary(BinarySettings(fields=(field,), byte_order="little")).decode(Packet(struct.pack("<i", raw))).values["a"]
    )
    assert Decimal(str(value)) == raw * Decimal(scale) + Decimal(offset)


@given(
    st.lists(st.tuples(st.integers(1, 64), st.integers(0, 2**64)), min_size=1, max_size=6), st.booleans(), st.booleans()
)
def test_fields_of_any_width(parts, big, signed):
    parts = [*parts, (8 - sum(bits for bits, _ in parts) % 8, 0)]
    digits = [format(number % 2**bits, f"0{bits}b") for bits, number in parts]
    order = "big" if big else "little"
    joined = "".join(digits if big else reversed(digits))
    fields = [BinaryField(name=f"f{n}", type=f"{'s' if signed else 'u'}{bits}") for n, (bits, _) in enumerate(parts)]
    decoded = Binary(BinarySettings(fields=tuple(fields), byte_order=order)).decode(
        Packet(int(joined, 2).to_bytes(len(joined) // 8, order))
    )
    assert list(decoded.values.values()) == [int(d, 2) - (2 ** len(d) if signed and d[0] == "1" else 0) for d in digits]


def test_flags_padding_and_a_signed_invalid_code():
    fields = "[{name: alarm, type: flag}, {name: skip, type: u7}, {name: t, type: int16, invalid: [0x8000, -1]}]"
    assert layout(fields).decode(packet("808000")).values == {"alarm": True, "t": None}
    assert layout(fields).decode(packet("7fffff")).values == {"alarm": False, "t": None}


@pytest.mark.parametrize(
    ("sent", "value"), [(0.42, 4.2), (0, 0), (float("nan"), None), (float("inf"), None), (-99.9, None)]
)
def test_floats(sent, value):
    floats = layout("[{name: a, type: f32, scale: 10, invalid: -99.9}]")
    assert floats.decode(Packet(struct.pack(">f", sent))).values == {"a": value}


@pytest.mark.parametrize(
    ("name", "check_value"),
    [
        *(("sum8", "dd"), ("xor8", "31"), ("crc8", "f4"), ("crc8-maxim", "a1"), ("crc16-ccitt", "29b1")),
        *(("crc16-xmodem", "31c3"), ("crc16-modbus", "374b"), ("crc32", "cbf43926")),
    ],
)
def test_checksums_cover_the_prefix_too(name, check_value):
    checked = layout("[{name: a, type: u64}]", f"byte_order: big, match: {{prefix: '31'}}, checksum: {name}")
    assert checked.decode(packet(b"123456789".hex() + check_value)).values == {"a": int.from_bytes(b"23456789")}
    for damaged, cause in ((b"123456788", "checksum"), (b"213456789", "prefix")):
        with pytest.raises(MisfitError, match=cause):
            checked.decode(packet(damaged.hex() + check_value))


def test_only_a_layout_that_demands_something_marks_a_stranger_as_a_sensor():
    assert not layout("[{name: a, type: u8}]").marks_sensor
    ours = layout("[{name: a, type: u8}]", "match: {manufacturer_id: 0499}")
    assert ours.marks_sensor
    assert ours.decode(packet("07", "manufacturer:0499")).values == {"a": 7}
    with pytest.raises(MisfitError):
        ours.decode(packet("07", "manufacturer:004c"))


@pytest.mark.parametrize("service", ["0x181A", "181a", "0000181A-0000-1000-8000-00805F9B34FB"])
def test_a_service_however_it_is_typed(service):
    ours = layout("[{name: a, type: u8}]", f"match: {{service: {service}}}")
    assert ours.decode(packet("07", "service:181a")).values == {"a": 7}


@pytest.mark.parametrize(
    ("fields", "more", "message"),
    [
        ("[{name: a, type: u16}]", "", "byte_order: missing"),
        ("[{name: a, type: u3}]", "byte_order: big", "type: u5"),
        ("[{name: a, type: u65}]", "", "not a type"),
        ("[{name: a, type: u8}, {name: a, type: u8}]", "", r"fields\[2\].name"),
        ("[{name: a, type: u8, invalid: 65535}]", "", "cannot hold"),
        ("[{name: a, type: f32, invalid: 1e99}]", "", "not an f32"),
        ("[{name: a, type: u8, scale: 0}]", "", "erase"),
        ("[{name: Sender, type: s8}]", "", "unsigned"),
        ("[{name: counter, type: u8, scale: 2}]", "", "not a value"),
        ("[{name: a b, type: u8}]", "", "letters"),
        ("[]", "", "0 fields"),
        ("[{name: a, type: u8}]", "match: {manufacturer_id: 1177}", "0x0499"),
    ],
)
def test_a_layout_that_cannot_work_is_explained(fields, more, message):
    with pytest.raises(InputError, match=message):
        layout(fields, more)

import pytest

from modegate.agent.service.errors import InputError
from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import Decoded, MisfitError
from support.payloads import build

LINE = '{format: text, separator: ",", fields: [{name: counter}, {name: temperature_c}]}'


@pytest.mark.parametrize(
    ("sent", "value"), [(b"7,21.5", 21.5), (b"007, -3\r\n", -3), (b"7,0\0", 0), (b"7,+.5", 0.5), (b"7,1e2", 100)]
)
def test_a_line(sent, value):
    assert build(LINE).decode(Packet(sent)) == Decoded({"temperature_c": value}, counter=7)


@pytest.mark.parametrize(
    "sent",
    [
        b"7",
        b"7,1,2",
        b"7,",
        b"7,nan",
        b"7,inf",
        b"7,1e999",
        b"7,1_0",
        b"7,0x10",
        b"7.5,1",
        b"-7,1",
        b"7,\xff",
        b"7,1\n2",
        "7,\u0663".encode(),
        pytest.param(b"7," + b"1" * 5000, id="long"),
    ],
)
def test_what_is_not_the_line_does_not_fit(sent):
    with pytest.raises(MisfitError):
        build(LINE).decode(Packet(sent))


def test_types_scaling_and_invalid_codes():
    line = build("""{format: text, separator: " ", fields: [{name: sender}, {name: skip, type: text},
        {name: t_c, offset: -273.15, unit: °C, invalid: [NA, -999]}, {name: state, type: text},
        {name: n, type: integer}]}""")
    assert line.decode(Packet(b"0012  x 273.16 ok 3")) == Decoded(
        {"t_c": 0.01, "state": "ok", "n": 3}, {"t_c": "°C"}, "12"
    )
    assert line.parse_sender("0x0c") == "12"
    for code in (b"na", b"-999.0"):
        assert line.decode(Packet(b"12 x %s ok 3" % code)).values["t_c"] is None
    for sent in (b"12 x 1 ok 3.5", b"12 x 1 \x1b[2J 3"):
        with pytest.raises(MisfitError):
            line.decode(Packet(sent))


@pytest.mark.parametrize("prefix", ["GAS", "GAS,"])
def test_prefix_and_checksum(prefix):
    line = build(f"{{format: text, match: {{prefix: '{prefix}'}}, checksum: sum8, fields: [{{name: a}}]}}")
    assert line.decode(Packet(b"GAS,5,%02X" % (sum(b"GAS,5") % 256))).values == {"a": 5}
    for sent in (b"GAS,6,%02X" % (sum(b"GAS,5") % 256), b"AGS,5,%02X" % (sum(b"GAS,5") % 256), b"GAS,5,zz"):
        with pytest.raises(MisfitError):
            line.decode(Packet(sent))


def test_a_separator_that_is_part_of_numbers_is_refused():
    with pytest.raises(InputError, match="separator"):
        build("{format: text, separator: '.', fields: [{name: a}]}")

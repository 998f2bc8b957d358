import pytest

from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import Decoded, MisfitError
from support.payloads import build

JSON = build("{format: json}")


def test_names_are_joined_in_snake_case():
    sent = b'{"counter": 3, "tempC": 0, "Gas": {"CH4 percent": 0.42, "ok": true}, "xy": [1, null], "s": "\\ud800"}\0'
    values = {"temp_c": 0, "gas_ch4_percent": 0.42, "gas_ok": True, "xy_0": 1, "xy_1": None, "s": "?"}
    assert JSON.decode(Packet(sent)) == Decoded(values, counter=3)
    assert JSON.parse_sender("12") is None


def test_a_key_can_name_the_sender():
    named = build("{format: json, sender: nodeId}")
    assert named.decode(Packet(b'{"nodeId": 12, "a": 1}')) == Decoded({"a": 1}, sender=named.parse_sender("0x0c"))
    assert named.decode(Packet(b'{"nodeId": "north"}')).sender == named.parse_sender("north") == "north"
    for sent in (b'{"a": 1}', b'{"nodeId": true}', b'{"nodeId": ""}'):
        with pytest.raises(MisfitError, match="sender"):
            named.decode(Packet(sent))


@pytest.mark.parametrize(
    "sent",
    [
        *(b"42", b"[1]", b'{"a": 1', b'{"a": "\xff"}', b'{"a": NaN}', b'{"a": -Infinity}', b'{"a": 1e999}'),
        *(b'{"a": 1, "a": 2}', b'{"a_b": 1, "a": {"b": 2}}', b'{"": 1}', b'{"counter": -1}', b'{"counter": 1.5}'),
        *(b'{"a": [[[[1]]]]}', b'{"a":' + b"[" * 2000, b'{"a": ' + b"9" * 400 + b"}", b'{"a": "' + b"x" * 3000 + b'"}'),
    ],
    ids=range(16),
)
def test_what_does_not_fit(sent):
    with pytest.raises(MisfitError):
        JSON.decode(Packet(sent))

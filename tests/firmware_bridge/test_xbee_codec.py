import pytest
from digi.xbee.models.address import XBee16BitAddress, XBee64BitAddress
from digi.xbee.packets.common import ExplicitAddressingPacket, ExplicitRXIndicatorPacket
from hypothesis import given
from hypothesis import strategies as st

from modegate.firmware_bridge.codec import Dropped
from modegate.firmware_bridge.xbee import (
    Answer,
    AtReply,
    CommandModeCodec,
    Delivery,
    Message,
    ModemStatus,
    XbeeCodec,
    at_command,
    framed,
    transmit,
    transmit_explicit,
)

NODE = 0x0013A20040522BAA
SOURCE = "00 13 A2 00 40 52 2B AA 7D 84"
RX_DATA = Message(NODE, 0x7D84, 0xE8, 0xE8, None, 0xC105, b"RxData")
AWKWARD = st.lists(st.sampled_from(b"\x7e\x7d\x11\x13\x00\x01\x5e\x91") | st.integers(0, 255), max_size=130).map(bytes)


def message(data):
    return Message(NODE, 0x7D84, 2, 1, 0x0402, 0x0104, data)


def addresses():
    return XBee64BitAddress(bytearray(NODE.to_bytes(8))), XBee16BitAddress(bytearray(b"\x7d\x84"))


def from_digi(data, escaped):
    return bytes(ExplicitRXIndicatorPacket(*addresses(), 2, 1, 0x0402, 0x0104, 1, bytearray(data)).output(escaped))


@pytest.mark.parametrize(
    ("wire", "escaped", "frame"),
    [
        ("7E 00 05 88 01 41 4F 00 E6", False, AtReply(1, "AO", 0, b"")),
        ("7E 00 06 88 01 44 42 00 28 C8", False, AtReply(1, "DB", 0, bytes([40]))),
        ("7E 00 06 88 01 44 42 00 72 7E", False, AtReply(1, "DB", 0, bytes([114]))),
        ("7E 00 06 88 01 44 42 00 72 7D 5E", True, AtReply(1, "DB", 0, bytes([114]))),
        ("7E 00 05 88 01 5A 5A 02 C0", False, AtReply(1, "ZZ", 2, b"")),
        ("7E 00 02 8A 00 75", False, ModemStatus(0)),
        ("7E 00 02 8A 06 6F", False, ModemStatus(6)),
        (f"7E 00 12 90 {SOURCE} 01 52 78 44 61 74 61 0D", False, RX_DATA),
        ("7E 00 12 90 00 7D 33 A2 00 40 52 2B AA 7D 5D 84 01 52 78 44 61 74 61 0D", True, RX_DATA),
        (
            f"7E 00 1A 91 {SOURCE} 01 01 04 02 01 04 01 18 01 0A 00 00 29 CA 09 24",
            False,
            Message(NODE, 0x7D84, 1, 1, 0x0402, 0x0104, bytes.fromhex("18010A000029CA09")),
        ),
        (
            f"7E 00 14 92 {SOURCE} 01 01 00 1C 02 00 14 02 25 F5",
            False,
            Message(NODE, 0x7D84, 0xE8, 0xE8, 0x0092, 0xC105, bytes.fromhex("01001C0200140225")),
        ),
        ("7E 00 07 8B 01 7D 84 00 00 01 71", False, Delivery(1, 0)),
        ("7E 00 07 8B 01 FF FD 00 24 00 53", False, Delivery(1, 0x24)),
        ("7E 00 01 A1 5E", False, Dropped("unknown_frame")),
        ("7E 00 01 91 6E", False, Dropped("unknown_frame")),
    ],
)
def test_example_frames(wire, escaped, frame):
    assert XbeeCodec(escaped=escaped).feed(bytes.fromhex(wire) * 2) == [frame, frame]


@pytest.mark.parametrize(
    ("body", "wire"),
    [
        (at_command(1, "AO", b"\x01"), "7E 00 05 08 01 41 4F 01 65"),
        (at_command(1, "DB"), "7E 00 04 08 01 44 42 70"),
        (at_command(1, "AP", queued=True), "7E 00 04 09 01 41 50 64"),
        (transmit(1, NODE, b"TxData"), "7E 00 14 10 01 00 13 A2 00 40 52 2B AA FF FE 00 00 54 78 44 61 74 61 8F"),
    ],
)
def test_example_requests(body, wire):
    assert framed(body, escaped=False) == bytes.fromhex(wire)


@given(AWKWARD, st.booleans())
def test_digi_xbee_builds_the_same_explicit_request(data, escaped):
    theirs = ExplicitAddressingPacket(0, *addresses(), 1, 2, 0x0402, 0x0104, rf_data=bytearray(data))
    assert framed(transmit_explicit(message(data)), escaped=escaped) == theirs.output(escaped)


@given(st.lists(AWKWARD, max_size=5), st.booleans(), st.integers(1, 40))
def test_any_chunking_gives_the_same_frames(payloads, escaped, size):
    wire, codec = b"".join(from_digi(data, escaped) for data in payloads), XbeeCodec(escaped=escaped)
    found = [frame for at in range(0, len(wire), size) for frame in codec.feed(wire[at : at + size])]
    assert found == [message(data) for data in payloads]


@given(AWKWARD, st.integers(0, 30), st.booleans())
def test_every_frame_is_found_after_noise_and_one_longest_frame(noise, cut, escaped):
    codec, good = XbeeCodec(escaped=escaped), from_digi(b"~}\x11 good", escaped)
    codec.feed(noise + b"\x7e\x01\x7f" + good[:cut])
    if not escaped:  # with escaping, the very next frame is found
        codec.feed(good * (codec.longest_frame // len(good) + 1))
    found = [frame for frame in codec.feed(from_digi(b"new", escaped) * 3) if not isinstance(frame, Dropped)]
    assert found == [message(b"new")] * 3


@given(st.lists(st.tuples(AWKWARD, st.integers(1, 30)), max_size=6), st.sampled_from([False, True, None]))
def test_no_input_raises_or_grows_the_buffer(runs, escaped):
    codec = CommandModeCodec() if escaped is None else XbeeCodec(escaped=escaped)
    for chunk in (b"\x7e\x01\x90", *(chunk * times for chunk, times in runs), b"\x7d" * 2000):
        codec.feed(chunk)
        assert len(codec.buffer) <= codec.longest_frame


def test_command_modes_answer_is_found_among_received_data():
    codec = CommandModeCodec()
    assert [frame for byte in b"21.5,O\rOK\r2\r7" for frame in codec.feed(bytes([byte]))] == [Answer("OK"), Answer("2")]

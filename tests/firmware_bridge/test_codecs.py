import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.firmware_bridge import m100, pn532
from modegate.firmware_bridge.codec import Dropped
from support.wire_parsers import CODECS, EXAMPLES, check_any_chunking, check_recovery, feed_in_pieces

each_codec = pytest.mark.parametrize("name", CODECS)


def streams(name):
    """Good frames, pieces of them, noise and long runs of one byte."""
    frames = st.sampled_from([data for data, _ in EXAMPLES[name]])
    pieces = st.builds(lambda frame, start, end: frame[start:end], frames, st.integers(0, 3), st.integers(0, 30))
    runs = st.builds(bytes.__mul__, st.binary(min_size=1, max_size=1), st.integers(0, 700))
    return st.lists(frames | pieces | st.binary(max_size=20) | runs, max_size=12).map(b"".join)


@each_codec
def test_the_manuals_examples(name):
    for data, frame in EXAMPLES[name]:
        assert CODECS[name]().feed(data) == ([frame] if frame else []), data


@each_codec
@given(data=st.data(), sizes=st.lists(st.integers(1, 50), min_size=1, max_size=5))
def test_any_chunking_gives_the_same_frames(name, data, sizes):
    check_any_chunking(CODECS[name], data.draw(streams(name)), sizes)


@each_codec
@given(data=st.data())
def test_every_frame_is_found_again_after_noise(name, data):
    check_recovery(CODECS[name], data.draw(streams(name)), EXAMPLES[name])


@each_codec
def test_a_frame_that_never_ends_is_dropped_within_the_bound(name):
    first_frame = EXAMPLES[name][0][0]
    found = feed_in_pieces(CODECS[name](), first_frame[:9] + b"1" * 20_000, [4096])
    assert found
    assert all(isinstance(frame, Dropped) for frame in found)


@pytest.mark.parametrize(
    ("command", "parameters", "frame"),
    [
        (m100.GET_VERSION, "00", "BB 00 03 00 01 00 04 7E"),
        (m100.POLL_ONCE, "", "BB 00 22 00 00 22 7E"),
        (m100.POLL, "22 27 10", "BB 00 27 00 03 22 27 10 83 7E"),
        (m100.POLL, "22 FF FF", "BB 00 27 00 03 22 FF FF 4A 7E"),
        (m100.STOP, "", "BB 00 28 00 00 28 7E"),
        (m100.STOP, "", "AA 00 28 00 00 28 DD"),
        (m100.SET_POWER, "07 D0", "BB 00 B6 00 02 07 D0 8F 7E"),
        (m100.SET_POWER, "0A 28", "BB 00 B6 00 02 0A 28 EA 7E"),
        (m100.GET_POWER, "", "BB 00 B7 00 00 B7 7E"),
        (m100.SET_REGION, "03", "BB 00 07 00 01 03 0B 7E"),
        (m100.GET_REGION, "", "BB 00 08 00 00 08 7E"),
        (m100.SLEEP, "", "BB 00 17 00 00 17 7E"),
        (0x1D, "00", "BB 00 1D 00 01 00 1E 7E"),
    ],
)
def test_m100_commands(command, parameters, frame):
    expected = bytes.fromhex(frame)
    assert m100.encode(expected[0], command, bytes.fromhex(parameters)) == expected


@pytest.mark.parametrize(
    ("command", "data", "frame"),
    [
        (pn532.CONFIGURE_SAM, "01 00 00", "00 00 FF 05 FB D4 14 01 00 00 17 00"),
        (pn532.GET_VERSION, "", "00 00 FF 02 FE D4 02 2A 00"),
        (pn532.CONFIGURE_RF, "05 FF 01 02", "00 00 FF 06 FA D4 32 05 FF 01 02 F3 00"),
        (pn532.LIST_TARGETS, "01 00", "00 00 FF 04 FC D4 4A 01 00 E1 00"),
        (pn532.CONFIGURE_RF, "01 00", "00 00 FF 04 FC D4 32 01 00 F9 00"),
    ],
)
def test_pn532_commands(command, data, frame):
    assert pn532.encode(command, bytes.fromhex(data)) == bytes.fromhex(frame)

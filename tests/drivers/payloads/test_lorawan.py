import struct

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.cmac import CMAC

from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import Decoded, MisfitError
from support.payloads import APPLICATION_KEY, LORAWAN_KEYS, NETWORK_KEY, build, packet

EXAMPLE = "40 F17DBE49 00 0200 01 95437876 2B11FF0D"


def lorawan(more=""):
    return build(f"{{format: lorawan, keys: keys.txt, {more}}}", LORAWAN_KEYS)


def uplink(counter, plain=b"test", port=1, options=b"", address=0x49BE7DF1):
    aes = Cipher(algorithms.AES(bytes.fromhex(APPLICATION_KEY)), modes.ECB()).encryptor()
    stream = b"".join(aes.update(struct.pack("<B5xIIxB", 1, address, counter, block)) for block in range(1, 17))
    frame = struct.pack("<BIBH", 0x40, address, len(options), counter % 65536) + options
    if port is not None:
        frame += bytes([port, *(a ^ b for a, b in zip(plain, stream, strict=False))])
    mic = CMAC(algorithms.AES(bytes.fromhex(NETWORK_KEY)))
    mic.update(struct.pack("<B5xIIxB", 0x49, address, counter, len(frame)) + frame)
    return Packet(frame + mic.finalize()[:4])


def test_the_published_example():
    assert uplink(2) == packet(EXAMPLE)
    assert lorawan().decode(packet(EXAMPLE)) == Decoded({"port": 1, "payload": b"test".hex()}, {}, "49BE7DF1", 2)
    assert lorawan().parse_sender("49:be:7d:f1") == "49BE7DF1"


def test_the_inner_format_reads_a_long_payload_behind_options():
    decoded = lorawan("payload: cayenne-lpp").decode(uplink(5, bytes.fromhex("03670110") * 9, options=b"\x02\x03\x07"))
    assert list(decoded.values.values()) == [27.2] * 9
    assert decoded.units["temperature_c_3"] == "°C"


def test_an_authentic_frame_with_no_value_still_names_its_sender():
    reader = lorawan("payload: cayenne-lpp, port: 1")
    for counter, port in enumerate((1, 0, None)):
        decoded = reader.decode(uplink(counter, b"?", port))
        assert (decoded.values, decoded.sender, decoded.counter) == ({}, "49BE7DF1", counter)
        assert decoded.error
    assert reader.decode(uplink(9, bytes.fromhex("03670110"), port=5)).values == {"port": 5, "payload": "03670110"}


def test_any_changed_bit_is_refused():
    reader, data = lorawan(), bytes.fromhex(EXAMPLE)
    reader.decode(uplink(1))
    for bit in range(8 * len(data)):
        with pytest.raises(MisfitError):
            reader.decode(Packet((int.from_bytes(data) ^ 1 << bit).to_bytes(len(data))))
    assert reader.decode(Packet(data)).counter == 2


@pytest.mark.parametrize("counters", [(65535, 65536, 65537), (3_000_000, 3_070_000), (0, 1)])
def test_the_counter_rolls_over_and_is_found_after_a_restart(counters):
    reader = lorawan()
    for counter in counters:
        decoded = reader.decode(uplink(counter))
        assert (decoded.counter, decoded.values["payload"]) == (counter, b"test".hex())


def test_a_repeat_decodes_but_a_replay_does_not():
    reader = lorawan()
    assert reader.decode(uplink(65540)) == reader.decode(uplink(65540))
    for old in (uplink(65539), uplink(65535), uplink(65540, b"else")):
        with pytest.raises(MisfitError, match="replay"):
            reader.decode(old)


def test_a_neighbours_sensor_is_named_in_the_error():
    with pytest.raises(MisfitError, match="no row for DevAddr 26011BDA"):
        lorawan().decode(uplink(1, address=0x26011BDA))

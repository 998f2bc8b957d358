"""Each wire parser with the example frames of its module's manual, and what must hold for any bytes."""

from functools import partial

from modegate.firmware_bridge import m100, pn532, rak3172, rn2483, rylr, xbee
from modegate.firmware_bridge.codec import Dropped

CODECS = {
    "rak3172": rak3172.Rak3172Codec,
    "rylr": rylr.RylrCodec,
    "rn2483": rn2483.Rn2483Codec,
    "m100": m100.M100Codec,
    "pn532": pn532.Pn532Codec,
    "xbee-ap1": xbee.XbeeCodec,
    "xbee-ap2": partial(xbee.XbeeCodec, escaped=True),
}


def _lines(examples):
    return [(line.encode() + b"\r\n", frame) for line, frame in examples.items()]


def _frames(examples):
    return [(bytes.fromhex(digits), frame) for digits, frame in examples.items()]


_TAG = m100.Tag(bytes.fromhex("30751FEB705C5904E3D50D70"), -55)
_RAK_STATUSES = (
    *("OK", "AT_ERROR", "AT_PARAM_ERROR", "AT_BUSY_ERROR", "AT_MODE_NO_SUPPORT", "AT_COMMAND_NOT_FOUND"),
    *("AT_TEST_PARAM_OVERFLOW", "AT_NO_CLASSB_ENABLE", "AT_NO_NETWORK_JOINED", "AT_RX_ERROR", "AT_UNSUPPORTED_BAND"),
)
_RN2483_BANNER = "RN2483 1.0.4 Oct 12 2017 14:59:25"

#: Bytes, and the one frame that they are. `None` is something to pass over.
EXAMPLES = {
    "rak3172": _lines(
        {
            "+EVT:RXP2P:-112:1:48454C4C4F": rak3172.Received(b"HELLO", -112, 1),
            "+EVT:RXP2P RECEIVE ERROR": Dropped("bad_checksum"),
            "+EVT:RXP2P RECEIVE TIMEOUT": Dropped("unknown_line"),
            "+EVT:TXP2P DONE": rak3172.Sent(),
            "Current Work Mode: LoRa P2P.": rak3172.Booted(),
            "Current Work Mode: LoRaWAN.": rak3172.Booted(),
            "AT+P2P=868000000:7:0:0:8:14": rak3172.Value("P2P", "868000000:7:0:0:8:14"),
            "AT+P2P=?": None,
            "P2P_RX_ON already": None,
            "": None,
        }
        | {status: rak3172.Status(status) for status in _RAK_STATUSES}
    ),
    "rylr": _lines(
        {
            "+RCV=50,5,HELLO,-99,40": rylr.Received(50, b"HELLO", -99, 40),
            "+RCV=50, 5, HELLO, -99, 40": rylr.Received(50, b"HELLO", -99, 40),
            "+RCV=7,7,1,2,-30,-80,11": rylr.Received(7, b"1,2,-30", -80, 11),
            "+RCV=7,11,\0\r\n+READY\r\n,-80,11": rylr.Received(7, b"\0\r\n+READY\r\n", -80, 11),
            "+OK": rylr.Reply("OK"),
            "+RESET": rylr.Reply("RESET"),
            "+READY": rylr.Reply("READY"),
            "+FACTORY": rylr.Reply("FACTORY"),
            "+IPR=9600": rylr.Reply("IPR", "9600"),
            "+BAND=868500000": rylr.Reply("BAND", "868500000"),
            "+VER=RYLRxx8_Vx.x.x": rylr.Reply("VER", "RYLRxx8_Vx.x.x"),
            "+UID=104737333437353600170029": rylr.Reply("UID", "104737333437353600170029"),
            "+NETWORK=6": rylr.Reply("NETWORKID", "6"),
            "+NETWORKID=6": rylr.Reply("NETWORKID", "6"),
            "+CPIN=No Password!": rylr.Reply("CPIN", "No Password!"),
            "+ERR=4": rylr.Reply("ERR", "4"),
            "+ERR=11": None,
            "+ERR=12": Dropped("bad_checksum"),
            "+ERR=19": Dropped("bad_header"),
        }
    ),
    "rn2483": _lines(
        {
            "radio_rx  48454C4C4F": rn2483.Received(b"HELLO"),
            "radio_rx 48454C4C4F": rn2483.Received(b"HELLO"),
            "radio_err": rn2483.Failed(),
            _RN2483_BANNER: rn2483.Banner(_RN2483_BANNER, "RN2483", (1, 0, 4)),
        }
        | {
            text: rn2483.Reply(text)
            for text in ("ok", "busy", "invalid_param", "radio_tx_ok", "4294967245", "-128", "sf12", "4/5")
        }
    ),
    "m100": _frames(
        {
            "BB 02 22 00 11 C9 34 00 30 75 1F EB 70 5C 59 04 E3 D5 0D 70 3A 76 EF 7E": _TAG,
            "AA 02 22 00 11 C9 34 00 30 75 1F EB 70 5C 59 04 E3 D5 0D 70 3A 76 EF DD": _TAG,
            "BB 02 27 00 11 C9 34 00 30 75 1F EB 70 5C 59 04 E3 D5 0D 70 3A 76 F4 7E": _TAG,
            "BB 02 22 00 11 C9 34 00 30 75 1F EB 70 5C 59 04 E3 D5 0D 70 3A 77 F0 7E": Dropped("bad_checksum"),
            "BB 02 22 00 11 BB 30 00 E2 00 7E BB DD AA 00 00 00 00 7E BB D0 5E 29 7E": m100.Tag(
                bytes.fromhex("E2007EBBDDAA000000007EBB"), -69
            ),
            "BB 01 03 00 0B 00 4D 31 30 30 20 56 31 2E 30 30 22 7E": m100.Response(0xBB, 0x03, b"\x00M100 V1.00"),
            "BB 01 28 00 01 00 2A 7E": m100.Response(0xBB, 0x28, b"\x00"),
            "BB 01 B6 00 01 00 B8 7E": m100.Response(0xBB, 0xB6, b"\x00"),
            "BB 01 B7 00 02 07 D0 91 7E": m100.Response(0xBB, 0xB7, b"\x07\xd0"),
            "BB 01 07 00 01 00 09 7E": m100.Response(0xBB, 0x07, b"\x00"),
            "BB 01 08 00 01 03 0D 7E": m100.Response(0xBB, 0x08, b"\x03"),
            "BB 01 17 00 01 00 19 7E": m100.Response(0xBB, 0x17, b"\x00"),
            "BB 01 FF 00 01 15 16 7E": m100.Response(0xBB, 0xFF, b"\x15"),
            "BB 01 FF 00 01 17 18 7E": m100.Response(0xBB, 0xFF, b"\x17"),
        }
    ),
    "pn532": _frames(
        {
            "00 00 FF 0C F4 D5 4B 01 01 00 04 08 04 E6 3A E5 D5 F4 00": pn532.Card(bytes.fromhex("E63AE5D5")),
            "00 00 FF 00 FF 00": pn532.Acknowledged(),
            "00 00 FF 01 FF 7F 81 00": Dropped("error_frame"),
            "00 00 FF 02 FE D5 15 16 00": pn532.Response(0x14, b""),
            "00 00 FF 06 FA D5 03 32 01 06 07 E8 00": pn532.Response(0x02, b"\x32\x01\x06\x07"),
            "00 00 FF 02 FE D5 33 F8 00": pn532.Response(0x32, b""),
            "00 00 FF 03 FD D5 4B 00 E0 00": pn532.Response(0x4A, b"\x00"),
        }
    ),
}
_XBEE_SHARED = {
    "7E 00 05 88 01 41 4F 00 E6": xbee.AtReply(1, "AO", 0, b""),
    "7E 00 02 8A 06 6F": xbee.ModemStatus(6),
}
_WEAK_SIGNAL = xbee.AtReply(1, "DB", 0, b"\x72")
EXAMPLES["xbee-ap1"] = _frames({"7E 00 06 88 01 44 42 00 72 7E": _WEAK_SIGNAL, **_XBEE_SHARED})
EXAMPLES["xbee-ap2"] = _frames({"7E 00 06 88 01 44 42 00 72 7D 5E": _WEAK_SIGNAL, **_XBEE_SHARED})


def feed_in_pieces(codec, stream, sizes):
    """Everything found in `stream`, read in pieces of these sizes in turn. The buffer must keep to its bound."""
    found, start, turn = [], 0, 0
    while start < len(stream):
        size = sizes[turn % len(sizes)]
        found += codec.feed(stream[start : start + size])
        assert len(codec.buffer) <= codec.longest_frame
        start, turn = start + size, turn + 1
    return found


def check_any_chunking(new_codec, stream, sizes):
    def frames(sizes):  # noise may be counted by the byte or by the run
        return [frame for frame in feed_in_pieces(new_codec(), stream, sizes) if frame != Dropped("noise")]

    assert frames(sizes) == frames([len(stream)])


def check_recovery(new_codec, noise, examples):
    """After noise and one longest frame of good traffic, every frame is found."""
    codec = new_codec()
    traffic = b"".join(data for data, _ in examples)
    codec.feed(noise + traffic * (codec.longest_frame // len(traffic) + 1))
    assert codec.feed(traffic) == [frame for _, frame in examples if frame]

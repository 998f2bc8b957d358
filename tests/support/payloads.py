"""Payload formats as the YAML describes them, and packets for them."""

import json
import tempfile
from pathlib import Path

from modegate.agent.gateway.payload_config import PayloadCatalogue
from modegate.agent.service.yaml_file import Entry, open_document
from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import MisfitError

BTHOME_KEY, BTHOME_ADDRESS = "231d39c1d7cc1ab1aee224cd096db932", "54:48:E6:8F:80:A5"
NETWORK_KEY, APPLICATION_KEY = "44024241ed4ce9a68c6a8bc055233fd3", "ec925802ae430ca77fd3dd73cb2cc588"
BTHOME_KEYS = f"{BTHOME_ADDRESS} {BTHOME_KEY}\n"
LORAWAN_KEYS = f"49BE7DF1 {NETWORK_KEY} {APPLICATION_KEY}\n"


def build(section, keys="", **others):
    """`section` is what follows a name under `payloads:`. `keys` is the content of the file `keys.txt`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "keys.txt").write_bytes(keys if isinstance(keys, bytes) else keys.encode())
        path = Path(folder, "payloads.yaml")
        path.write_text("".join(f"{name}: {text}\n" for name, text in {"it": section, **others}.items()))
        return PayloadCatalogue(open_document(path).read(dict[str, Entry])).formats["it"]


def packet(digits, content="", address=None):
    return Packet(bytes.fromhex(digits), address, content)


def samples():
    """Each built-in format, with a packet that fits it."""
    binary = """{format: binary, byte_order: little, match: {prefix: a5}, fields: [{name: sender, type: u8},
        {name: a, type: s12, scale: 0.1}, {name: b, type: flag}, {name: skip, type: u3},
        {name: c, type: f32, scale: 1e15, invalid: -1}, {name: d, type: f64, scale: 1e15}]}"""
    text = """{format: text, fields: [{name: sender}, {name: counter}, {name: a, scale: 1e15, invalid: NA},
        {name: b, type: text}]}"""
    bthome = build("{format: bthome, keys: keys.txt}", BTHOME_KEYS)
    return {
        "binary": (build(binary), packet("a501ff1f0000803f000000000000f03f")),
        "bthome": (build("{format: bthome}"), packet("40000902c4093b00013c0105530241425401ff", "service:fcd2")),
        "bthome-encrypted": (bthome, packet("41e445f3c9962b332211006c7c4519", "service:fcd2", BTHOME_ADDRESS)),
        "cayenne-lpp": (build("{format: cayenne-lpp}"), packet("03670110018806765ff2960a0003e8")),
        "eddystone-tlm": (build("{format: eddystone-tlm}"), packet("20000bfe1c000000070800003e7c", "service:feaa")),
        "epc": (build("{format: epc}"), packet("30751feb705c5904e3d50d70")),
        "ibeacon": (build("{format: ibeacon}"), packet("0215" + "42" * 16 + "0efe1355c5", "manufacturer:004c")),
        "json": (build("{format: json, sender: id}"), Packet(b'{"id":7,"counter":1,"a":{"b":[1.5e3,"\\u00e9",null]}}')),
        "lorawan": (
            build("{format: lorawan, keys: keys.txt, payload: cayenne-lpp}", LORAWAN_KEYS),
            packet("40f17dbe4900020001954378762b11ff0d"),
        ),
        "ruuvi": (
            build("{format: ruuvi}"),
            packet("0512fc5394c37c0004fffc040cac364200cdcbb8334c884f", "manufacturer:0499"),
        ),
        "text": (build(text), Packet(b"12,311,-1.5e3,ok\r\n")),
        "text-checksum": (build("{format: text, checksum: sum8, fields: [{name: a}]}"), Packet(b"1,31")),
        "uid": (build("{format: uid}"), packet("e63ae5d5")),
        "xbee-io": (build("{format: xbee-io}"), packet("01001c0200140225", "xbee:io")),
        "zcl": (
            build("{format: zcl, scale: {co2_ppm: 0.5}}"),
            packet("18050a00003917b7d139010042024142020039ffff7f7f", "zcl:040d"),
        ),
    }


def decode_safely(payload, packet):
    """Fails unless the packet is a misfit, or gives values that can be published. Returns whether it fitted."""
    try:
        decoded = payload.decode(packet)
    except MisfitError as misfit:
        assert str(misfit).isascii() and str(misfit).isprintable()
        return False
    json.dumps([decoded.values, decoded.sender, decoded.error], allow_nan=False, ensure_ascii=False).encode()
    assert all(value is None or isinstance(value, int | float | str) for value in decoded.values.values())
    assert set(decoded.units) <= set(decoded.values)
    assert decoded.counter is None or decoded.counter >= 0
    return True

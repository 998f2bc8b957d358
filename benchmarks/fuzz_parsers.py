"""Coverage-guided fuzzing of one wire parser or payload format. It needs `pip install atheris`, and is no part of CI.

    PYTHONPATH=tests python benchmarks/fuzz_parsers.py rylr --seconds 120
    PYTHONPATH=tests python benchmarks/fuzz_parsers.py payload:bthome

A failing input is saved in the current folder as crash-HASH. Keep what it shows as a test.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["modegate"]):
    from modegate.agent.service.yaml_file import load
    from modegate.drivers.packet import Packet
    from modegate.drivers.payloads.format import MisfitError
    from modegate.drivers.registry import FORMATS
    from support.wire_parsers import CODECS, EXAMPLES, check_any_chunking, check_recovery

#: A payload's first byte picks what the link says it is.
CONTENTS = (
    *("", "epc", "uid", "xbee:io", "service:fcd2", "service:feaa", "manufacturer:0499", "manufacturer:004c"),
    *("zcl:0001", "zcl:0400", "zcl:0402", "zcl:0406", "zcl:040d", "zcl:ffff"),
)
ADDRESS = "54:48:E6:8F:80:A5"
KEY_FILES = {
    "lorawan.keys": "49BE7DF1 44024241ed4ce9a68c6a8bc055233fd3 ec925802ae430ca77fd3dd73cb2cc588",
    "bthome.keys": f"{ADDRESS} 231d39c1d7cc1ab1aee224cd096db932",
}
#: For the formats that cannot do without settings, or do more with them.
SETTINGS = {
    "binary": "{byte_order: big, fields: [{name: sender, type: u16}, {name: a, type: s12, scale: 0.1, invalid: -1},"
    " {name: b, type: u3}, {name: c, type: flag}, {name: d, type: f32, scale: 1000}, {name: e, type: f64}]}",
    "text": "{fields: [{name: sender}, {name: counter}, {name: a, scale: 0.1, invalid: NA}, {name: b, type: text}]}",
    "lorawan": "{keys: lorawan.keys}",
    "bthome": "{keys: bthome.keys}",
}
#: Where the search starts, for formats that random bytes would hardly ever fit.
SEEDS = {
    "bthome": [
        ("service:fcd2", bytes.fromhex("4002C40903BF13")),
        ("service:fcd2", bytes.fromhex("41E445F3C9962B332211006C7C4519")),
    ],
    "cayenne-lpp": [("", bytes.fromhex("03670110018806765FF2960A0003E8"))],
    "json": [("", b'{"counter": 1, "a": -2.5e3, "b": {"c": [true, null, "x"]}}')],
    "lorawan": [("", bytes.fromhex("40F17DBE4900020001954378762B11FF0D"))],
    "text": [("", b"12,311,0.5,ok")],
    "zcl": [("zcl:0402", bytes.fromhex("18010A000029CA09")), ("zcl:040d", bytes.fromhex("18050A00003917B7D139"))],
}


def wire_target(name, corpus):
    new_codec, examples = CODECS[name], EXAMPLES[name]
    for number, (data, _) in enumerate(examples):
        (corpus / str(number)).write_bytes(b"\x02" + data)

    def target(data):
        if data:
            check_any_chunking(new_codec, data[1:], [data[0] + 1])
            check_recovery(new_codec, data[1:], examples[:2])

    return target


def payload_target(name, folder):
    for number, (content, data) in enumerate(SEEDS.get(name, [])):
        (folder / "corpus" / str(number)).write_bytes(bytes([CONTENTS.index(content)]) + data)
    for file_name, row in KEY_FILES.items():
        (folder / file_name).write_text(row)
    (folder / "settings.yaml").write_text(SETTINGS.get(name, "{}"))
    with atheris.instrument_imports(include=["modegate"]):
        format_type = FORMATS.load(name)
    payload_format = format_type(load(folder / "settings.yaml", format_type.settings_type))

    def target(data):
        try:
            decoded = payload_format.decode(Packet(data[1:], ADDRESS, CONTENTS[sum(data[:1]) % len(CONTENTS)]))
        except MisfitError:
            return
        for value in decoded.values.values():
            assert isinstance(value, int | str | None) or math.isfinite(value), decoded

    return target


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=[*CODECS, *(f"payload:{name}" for name in FORMATS.names())])
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--folder", type=Path, help="where the corpus is kept between runs; a new folder by default")
    arguments = parser.parse_args()
    folder = arguments.folder or Path(tempfile.mkdtemp(prefix="fuzz-"))
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    kind, _, name = arguments.target.rpartition(":")
    target = payload_target(name, folder) if kind else wire_target(name, corpus)
    atheris.enabled_hooks.add("RegEx")
    atheris.Setup([sys.argv[0], str(corpus), f"-max_total_time={arguments.seconds}", "-max_len=1500"], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.service.errors import InputError
from modegate.agent.simulation import trace_file
from modegate.agent.simulation.random_sites import random_site
from modegate.agent.simulation.trace_file import read_trace, write_trace
from modegate.agent.simulation.traffic import simulate

HEADER = "time_s,node,mode,airtime_ms,rssi_dbm,priority,seq"
ROWS = ["0.5,瓦斯-1,lora-sf7,56.6,-87,5,311", "1.25,tag,rfid,10,,1,", "2.5,瓦斯-1,lora-sf7,56.6,-88,5,311"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trace(path)

    return read


def rows_of(trace):
    return [packet._replace(airtime_s=round(packet.airtime_s, 6)) for packet in trace.packets]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
        CLEAN.replace(",", " , "),
        CLEAN.replace(HEADER, "Time (s),NODE,Mode,Airtime ms,RSSI-dBm,Priority,Seq"),
        "Face 3, mode survey\n\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("311", "311.0").replace("-8", "\N{MINUS SIGN}8"),
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join(",".join(["note", *reversed(line.split(","))]) for line in CLEAN.splitlines()),
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(read, content):
    trace = read(content)
    assert rows_of(trace) == [
        (0.5, "瓦斯-1", "lora-sf7", 0.0566, -87, 5, 311),
        (1.25, "tag", "rfid", 0.01, None, 1, None),
        (2.5, "瓦斯-1", "lora-sf7", 0.0566, -88, 5, 311),
    ]
    assert list(trace.readings) == [0, 1, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: there is no header"),
        ("\n".join(ROWS), ":1: there is no header"),
        (HEADER, ":1: there are no packets"),
        (CLEAN.replace("seq", "sequence"), ":1: the header has no seq"),
        (CLEAN.replace("seq", "seq,Node"), ":1: the header has node twice"),
        (CLEAN.encode("gbk"), ":2: this is not UTF-8"),
        (CLEAN.replace("1.25", "1,25").replace(",1,\n", ",1,7\n"), ":3: 8 values under 7 headings"),
        (CLEAN.replace("1.25", '"1,250"'), ":3: numbers have both points and commas"),
        (f'{HEADER}\n"1,250",tag,rfid,10,,1,', ":2: the comma in '1,250' could mark decimals or thousands"),
        (CLEAN.replace("1.25", "1767520800"), ":3: time_s cannot be '1767520800'. Write seconds since"),
        (CLEAN.replace("1.25", "nan"), ":3: time_s cannot be 'nan'"),
        (CLEAN.replace("1.25", ""), ":3: time_s is empty"),
        (CLEAN.replace("tag", " "), ":3: node is empty"),
        (CLEAN.replace("-88", "\x1b[2J"), r":4: rssi_dbm cannot be '\x1b[2J'"),
        (CLEAN.replace(",5,", ",0,"), ":2: priority cannot be '0'"),
        (CLEAN.replace("311", "3.5"), ":2: seq cannot be '3.5'"),
        (CLEAN + "x" * 5000, ":5: the line is longer"),
        (CLEAN + '3,"tag\n' + "4,tag,rfid,10,,1,\n" * 9000, "never closed"),
        (HEADER + "".join(f"\n1,a,m{n},1,,1," for n in range(70)), ":66: there are more than 64 different modes"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_a_fault_is_named_with_its_line(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_a_name_typed_in_another_case_is_the_same_name(read):
    trace = read(CLEAN + "3,瓦斯-1.,LoRa-SF7,56.6,-88,5,312\n")
    assert trace.modes == ("lora-sf7", "rfid")
    assert trace.packets[-1].sender == "瓦斯-1"


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(trace_file, "MAX_LINES", 3)
    with pytest.raises(InputError, match=":4: the file has more than"):
        read(CLEAN)


@given(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t .-e0179\0é', max_size=6))
def test_damage_gives_a_sound_trace_or_a_message(read, at, junk):
    try:
        trace = read(CLEAN[:at] + junk + CLEAN[at:])
    except InputError as error:
        assert re.search(r"trace\.csv:\d+: .+\. .+\.$", str(error))
    else:
        assert (np.diff([packet.start for packet in trace.packets], prepend=0) >= 0).all()


def test_a_written_trace_reads_back(tmp_path):
    trace = simulate(random_site(1))[0].trace
    write_trace(tmp_path / "out.csv", trace)
    assert sorted(rows_of(read_trace(tmp_path / "out.csv"))) == sorted(rows_of(trace))


def test_a_name_is_never_written_as_a_formula(read, tmp_path):
    write_trace(tmp_path / "out.csv", read(CLEAN.replace("tag", "=1+1")))
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()

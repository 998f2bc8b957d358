import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import serial

from modegate.agent.cli import main
from modegate.agent.simulation.trace_file import read_trace

SITE = "senders: {ch4: {modes: lora-sf7, period_s: 1}}\n"


def test_the_printed_example_gives_a_trace_of_all_four_radios(tmp_path, capsys):
    assert main(["simulate", "--example"]) == 0
    (tmp_path / "site.yaml").write_text(capsys.readouterr().out)
    assert main(["simulate", str(tmp_path / "site.yaml"), "--trace", str(tmp_path / "out.csv")]) == 0
    modes = {packet.mode for packet in read_trace(tmp_path / "out.csv").packets}
    assert modes == {"ble", "lora-sf7", "lora-sf9", "rfid", "zigbee"}


def test_any_program_can_open_a_module_which_breaks_and_mends_on_command(tmp_path):
    (tmp_path / "site.yaml").write_text(SITE + "faults: [{at_s: 0, do: split lora}]")
    command = [sys.executable, "-m", "modegate", "simulate", tmp_path / "site.yaml"]
    with (tmp_path / "gateway.yaml").open("w") as printed:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=printed, stderr=subprocess.PIPE, text=True)

    def answer(typed):
        print(typed, file=process.stdin, flush=True)
        return process.stderr.readline()

    with process:
        try:
            assert "lora: split\n" in process.stderr
            assert main(["check", "--config", str(tmp_path / "gateway.yaml")]) == 0
            port = Path(re.search(r"port: (/\S+)", (tmp_path / "gateway.yaml").read_text())[1])
            with serial.Serial(str(port), 115200, timeout=30) as module:
                module.write(b"AT\r\n")
                assert module.read_until(b"OK").endswith(b"OK")
            assert "Did you mean 'unplug'?" in answer("unplg lora")
            assert answer("Unplug LoRa") == "lora: unplug\n" and not port.exists()
            assert answer("clear lora") == "lora: clear\n" and port.exists()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert not port.parent.exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("drivers: {lora: xbee}", ":2: drivers.lora: not a lora module"),
        ("faults:\n  - {at_s: 5, do: unplug mesh}", ":3: faults[1].do: there is no radio 'mesh'"),
        ("gateways: {g: {tunnel: shaft}}", ":2: gateways.g.tunnel: there is no tunnel 'shaft'"),
        ("interference: {modes: lora-sf7, during_s: [0, 9999], noise_db: 200}", "no packet reaches the gateway"),
    ],
)
def test_a_mistake_in_the_site_is_named_with_its_line(tmp_path, capsys, more, message):
    (tmp_path / "site.yaml").write_text(SITE + more)
    assert main(["simulate", str(tmp_path / "site.yaml")]) == 2
    assert message in capsys.readouterr().err

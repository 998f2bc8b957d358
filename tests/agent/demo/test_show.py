import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

DEMO = [sys.executable, "-m", "modegate", "demo"]


@pytest.fixture
def environment():
    """Whatever the demo starts has the temporary folder in its command line."""
    with TemporaryDirectory() as folder:
        yield os.environ | {"TMPDIR": folder, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
        assert not list(Path(folder).iterdir())
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                assert folder.encode() not in command.read_bytes()


def test_without_a_terminal_it_prints_plain_readings_and_ends_on_time(environment):
    done = subprocess.run([*DEMO, "--seconds", "8"], env=environment, capture_output=True, text=True, check=True)
    assert not done.stderr and "\x1b" not in done.stdout
    assert re.search(r"^[\d:.]{10}  (ch4|airflow|belt|refuge|skip)\S* +\w+ +\w+ \w", done.stdout, re.MULTILINE)
    assert re.search(r"Coverage from a cold start: modegate [1-9]\d*%, rotation \d+%", done.stdout)


def test_on_a_terminal_it_draws_and_ctrl_c_leaves_nothing_behind(environment):
    screen, terminal = pty.openpty()
    with subprocess.Popen(DEMO, env=environment, stdout=terminal, stderr=terminal, process_group=0) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"[1-9]\d* readings over MQTT", shown):
            shown += os.read(screen, 65536)
        os.killpg(process.pid, signal.SIGINT)
        with suppress(OSError):  # at the end of its output
            while True:
                shown += os.read(screen, 65536)
    os.close(screen)
    assert process.returncode == 0
    assert re.search(rb"ON (ble|lora|rfid|zigbee)", shown)
    assert b"best rotation" in shown and b"Coverage from a cold start" in shown and b"Traceback" not in shown


def test_a_fleet_holds_a_round_and_ctrl_c_leaves_nothing_behind(environment):
    command = [*DEMO, "--gateways", "3"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        report = next(line for line in process.stdout if " entropy " in line)
        os.killpg(process.pid, signal.SIGINT)
        process.stdout.read()
    assert process.returncode == 0
    assert re.match(r"  (face-\d|shaft) +entropy 0\.\d+  surprise .* runs shipped", report)

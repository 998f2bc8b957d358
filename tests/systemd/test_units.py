"""What can be judged without booting. benchmarks/bench_service.py runs the package under a real systemd."""

import shutil
import subprocess
import sys
from pathlib import Path

import paho.mqtt.client as mqtt
import pytest

from modegate.systemd import build_deb
from support.mosquitto import Mosquitto

UNITS = sorted(build_deb.HERE.glob("*.service"))
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@needs_systemd
@pytest.mark.parametrize("unit", UNITS, ids=lambda path: path.name)
def test_a_unit_is_well_formed_and_hardened(unit, tmp_path):
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text().replace("/usr/bin/modegate", sys.executable))
    verified = analyze("verify", "--recursive-errors=no", "--man=no", copy)
    assert verified.returncode == 0, verified.stderr
    scored = analyze("security", "--offline=true", "--threshold=20", copy)
    assert scored.returncode == 0, scored.stdout


def test_every_file_here_goes_into_the_package():
    patterns = [*" ".join(build_deb.FILES.values()).split(), *build_deb.RENAMED.values()]
    packed = {path for pattern in patterns for path in build_deb.ROOT.glob(pattern)}
    here = {path for path in build_deb.HERE.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")}
    assert here <= packed


@pytest.mark.parametrize("script", sorted(Path(build_deb.HERE, "debian").glob("p*")), ids=lambda path: path.name)
def test_a_maintainer_script_does_nothing_in_the_middle_of_an_upgrade(script):
    result = subprocess.run([script, "upgrade"], capture_output=True, env={"PATH": ""})
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_the_broker_settings_go_beside_a_sites_own_and_let_nobody_in(tmp_path):
    settings = (build_deb.HERE / "mosquitto.conf").read_text().splitlines()
    answers = []
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(str(reason))
    with Mosquitto(tmp_path, "allow_anonymous false", *settings) as broker:
        client.connect("127.0.0.1", broker.port)
        while not answers:
            client.loop()
    assert answers == ["Not authorized"]

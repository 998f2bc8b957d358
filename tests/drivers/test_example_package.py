"""The package of docs/writing-a-driver.md, installed with pip and used as its author and its users would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.gateway import Bench
from support.waiting import eventually

SOURCE = Path(__file__).parents[2] / "docs" / "example-driver"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(SOURCE, folder / "source")  # building leaves files beside the source
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, folder / "source"], check=True)
    shutil.rmtree(folder / "source" / "modegate_tinylink")
    return folder


def run(installed, *arguments):
    environment = os.environ | {"PYTHONPATH": str(installed / "site")}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=installed / "source", env=environment, capture_output=True, text=True)


def test_it_passes_its_own_tests_and_the_contract(installed):
    result = run(installed, "pytest", "-q", "tests")
    assert result.returncode == 0, result.stdout
    assert "18 passed, 1 skipped" in result.stdout


@pytest.fixture
async def site(installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(installed / "site")
    async with Bench(tmp_path) as site:
        await site.add_radio("tanks", "tinylink", cable_loss_db=2, payload="sump", modes={"north": {"channel": 3}})
        site.settings["payloads"] = {"sump": {"format": "tank-level", "height_mm": 2000}}
        yield site


def test_check_holds_its_options_to_their_types(installed, site):
    assert run(installed, "modegate", "check", "--config", site.write()).returncode == 0
    site.settings["radios"]["tanks"]["modes"]["north"]["channel"] = 9
    result = run(installed, "modegate", "check", "--config", site.write())
    assert result.returncode == 2
    assert "modes.north.channel" in result.stderr


async def test_the_gateway_decodes_a_reading_through_it(site):
    async with site.gateway() as gateway:
        await site.listening()
        site.transmit("tanks", b"T\x05\x01\xf4", "north", address="7", rssi_dbm=-80)
        (heard,) = await eventually(lambda: gateway.heard)
    reading = json.loads(heard.reading.body)
    assert (reading["values"], reading["rssi_dbm"], reading["counter"]) == ({"level_mm": 1500}, -78, 5)

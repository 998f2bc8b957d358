import json
import shutil
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from modegate.agent.cli import main
from modegate.agent.cli.schema import generated_files

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "systemd" / "examples"
FILES = generated_files()


def complaints(document, kind="gateway"):
    schema = json.loads(FILES[f"{kind}.schema.json"])
    Draft7Validator.check_schema(schema)
    return [error.message for error in Draft7Validator(schema).iter_errors(document)]


@pytest.mark.parametrize("name", FILES)
def test_the_committed_copy_is_current(name):
    is_current = (ROOT / "docs" / name).read_text(encoding="utf-8") == FILES[name]
    assert is_current, "run `modegate schema --write docs`"


def test_the_command_prints_what_it_writes(tmp_path, capsys):
    assert main(["schema", "--write", str(tmp_path)]) == 0
    for name, options in (("gateway.schema.json", []), ("aggregator.schema.json", ["--aggregator"])):
        assert main(["schema", *options]) == 0
        assert capsys.readouterr().out == (tmp_path / name).read_text()
    assert main(["schema", "--reference"]) == 0
    assert "| `modes.NAME.spreading_factor` | whole number, 5 to 12 | required |" in capsys.readouterr().out


@pytest.mark.parametrize("example", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_an_example_fits_the_schema_and_passes_the_check(example, tmp_path):
    kind = "aggregator" if "aggregator" in example.name else "gateway"
    assert complaints(yaml.safe_load(example.read_text()), kind) == []
    assert main(["fleet", "init", str(tmp_path / "fleet"), "--broker", "10.0.0.5", "face-3"]) == 0
    path = shutil.copy(example, tmp_path / "fleet" / ("aggregator" if kind == "aggregator" else "gateways/face-3"))
    assert main([*(["aggregate", "--check"] if kind == "aggregator" else ["check"]), "--config", path]) == 0


@pytest.mark.parametrize(
    ("good", "edited", "valid"),
    [
        ("mqtt:", "mqqt:", False),
        ("gateway:", "# gateway:", False),
        ("spreading_factor: 7", "spreading_factor: 13", False),
        ("spreading_factor: 7", "spreading_factor: 7, power_dbm: 20", False),
        ("    payload: gas-node", "    region: eu", False),
        ("    port:", "    # port:", False),
        ("byte_order: big", "byte_order: middle", False),
        ("{name: counter, type: u16}", "{name: counter}", False),
        ("period_s: 30", "period_s: soon", False),
        ("period_s: 30", "position_m: [1, 2]", False),
        ("period_s: 30", "period_s: null, position_m: [1, 2, 3]", True),
        ("payload: gas-node", "payload: [gas-node, cayenne-lpp]", True),
        ("invalid: 65535", "invalid: [65535, 0]", True),
        ("host: 127.0.0.1", "host: 127.0.0.1, version: 5, tls: {}", True),
        ("host: 127.0.0.1", "host: 127.0.0.1, version: 3.1.1", True),
    ],
)
def test_the_schema_and_the_loader_agree(good, edited, valid, tmp_path):
    text = (EXAMPLES / "one-lora.yaml").read_text()
    assert good in text
    path = tmp_path / "gateway.yaml"
    path.write_text(text.replace(good, edited))
    assert (not complaints(yaml.safe_load(path.read_text()))) == valid
    assert main(["check", "--config", str(path)]) == (0 if valid else 2)


def test_a_plugin_that_the_schema_does_not_know_is_let_through():
    assert complaints({"gateway": "a", "radios": {"tank": {"driver": "tinylink", "anything": 1}}}) == []

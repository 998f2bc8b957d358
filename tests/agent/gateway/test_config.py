import pickle

import pytest

from modegate.agent.cli import main
from modegate.agent.gateway.config import load_config

MINE = """\
gateway: face-3
state_dir: /var/lib/modegate
mqtt: {host: 127.0.0.1, port: 1883}
schedule: {policy: pnn}
radios:
  lora:
    driver: rak3172
    port: /dev/serial/by-id/usb-lora
    payload: gas-node
    modes:
      near: {frequency_mhz: 868.1, spreading_factor: 7}
      far: {frequency_mhz: 868.1, spreading_factor: 10}
  mesh: {driver: xbee, port: /dev/ttyUSB1}
  tags: {driver: m100, port: /dev/ttyUSB2, region: eu}
  beacons: {driver: bluetooth}
payloads:
  gas-node:
    format: binary
    byte_order: big
    fields:
      - {name: sender, type: u16}
      - {name: counter, type: u16}
      - {name: ch4_percent, type: u16, scale: 0.01, unit: "%", invalid: 65535}
  line: {format: text, separator: ",", fields: [{name: counter}, {name: temperature_c}]}
sensors:
  ch4-return: {radio: lora, address: 12, mode: near, period_s: 30, priority: 5, kind: gas, position_m: [120, 4, -310]}
"""
END = "-310]}\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "gateway.yaml"


@pytest.fixture
def check(path, capsys):
    def check(old="", new=""):
        assert old in MINE
        path.write_text(MINE.replace(old, new, 1))
        return main(["check", "--config", str(path)]), "".join(capsys.readouterr())

    return check


def test_check_says_which_modes_take_turns(check):
    status, said = check()
    assert status == 0
    assert "Always listening: mesh, tags, beacons." in said
    assert "take turns (policy pnn): lora-near, lora-far." in said
    assert "lora-near, lora-far, tags, beacons." in check("policy: pnn", "max_radios_on: 2")[1]
    assert "No modes take turns." in check("      far: {frequency_mhz: 868.1, spreading_factor: 10}\n")[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gateway: face-3", "gateway: face/3", ":1: gateway: not a usable name"),
        ("gateway: face-3\n", "", "gateway: missing"),
        ("127.0.0.1", "'mqtt://broker'", ":3: mqtt.host: not a host name"),
        ("port: 1883", "password: hunter2", "mqtt.password: unknown key. Did you mean 'password_file'?"),
        ("port: 1883", "username: a, password_file: gone", ":3: mqtt.password_file: "),
        ("port: 1883", "tls: {ca_file: gateway.yaml}", "mqtt.tls.ca_file: holds no certificate"),
        ("policy: pnn", "max_radios_on: 1", "always_on: false on mesh"),
        ("policy: pnn", "power_budget_mw: 500", ":4: schedule.power_budget_mw: listening on mesh and tags needs"),
        ("policy: pnn", "model: gone", ":4: schedule.model: "),
        ("rak3172", "rak3127", ":7: radios.lora.driver: there is no driver named 'rak3127'. Did you mean 'rak3172'?"),
        ("driver: rak3172", "drivr: rak3172", ":7: radios.lora.drivr: unknown key. Did you mean 'driver'?"),
        ("payload: gas-node", "payload: gas-nod", ":9: radios.lora.payload: there is no payload named 'gas-nod'. Did"),
        ("payload: gas-node", "payload: binary", "the format binary needs settings"),
        ("spreading_factor: 10", "spreading_factor: 13", ":12: radios.lora.modes.far.spreading_factor: 13 is out of"),
        ("spreading_factor: 10", "spreading_factor: 7", "has the same parameters as the mode near"),
        ("rak3172", "rylr", ":12: radios.lora.modes.far.spreading_factor: the RYLR"),
        (", region: eu", "", ":14: radios.tags.region: missing"),
        ("ttyUSB2", "ttyUSB1", ":14: radios.tags.port: the radio mesh is on this port too"),
        ("region: eu", "region: eu, power_line: relay", "there is no entry of `lines` named 'relay'"),
        ("type: u16}", "type: u99}", ":21: payloads.gas-node.fields[1].type: "),
        ("radio: lora", "radio: lore", ":26: sensors.ch4-return.radio: there is no radio named 'lore'"),
        ("mode: near", "mode: middle", "there is no mode of lora named 'middle'"),
        ("address: 12, ", "", "sensors.ch4-return.address: missing"),
        ("address: 12", "address: 1e3", "'1e3' is no address on this radio"),
        ("address: 12", "address: 12:30", "'12:30' is no address on this radio"),
        ("address: 12", "address: 12, payload: line", "neither this radio nor its payload says who sent a packet"),
        ("kind: gas", "critical: yes", "its mode lora-near takes turns"),
        (END, END + "  twin: {radio: lora, address: 0012}\n", ":27: sensors.twin.address: nothing tells this sensor"),
        (END, END + "downlinks: {enabled: true}\n", ":27: downlinks.region: missing"),
        ("  line:", "  loop: {format: lorawan, keys: k, payload: loop}\n  line:", "would contain itself"),
    ],
)
def test_a_mistake_exits_2_and_names_its_place(check, old, new, message):
    status, said = check(old, new)
    assert status == 2
    assert "gateway.yaml:" in said
    assert message in said
    assert "hunter2" not in said


def test_a_missing_file_and_an_unusable_state_folder(path, capsys):
    assert main(["run", "--config", str(path)]) == 2
    assert "gateway.yaml: No such file" in capsys.readouterr().err
    path.write_text(MINE.replace("/var/lib/modegate", "gateway.yaml/state"))
    assert main(["run", "--config", str(path)]) == 2
    assert "state_dir: " in capsys.readouterr().err


def test_names_and_addresses_as_people_type_them(path):
    sensors = """\
  no: {radio: LoRa, address: 0013, mode: FAR}
  1e3: {Radio: beacons, address: a4c138000001}
  12:30: {radio: mesh, address: 00:13:a2:00:40:52:2b:aa}
  东翼: {radio: tags, address: 300000000000000000000012}
"""
    path.write_text(MINE.replace("face-3", "0012").replace("rak3172", "RAK3172") + sensors)
    config = load_config(path)
    assert config.name == "0012"
    assert {name: sensor.addresses for name, sensor in config.sensors.items()} == {
        "ch4-return": ("12",),
        "no": ("13",),
        "1e3": ("A4:C1:38:00:00:01",),
        "12:30": ("0013A20040522BAA",),
        "东翼": ("300000000000000000000012",),
    }
    assert pickle.loads(pickle.dumps(config)).radios == config.radios, "a reload parses in a child process"


def test_the_name_can_come_from_the_host(path, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "board-7.mine.example")
    path.write_text(MINE.replace("face-3", '"gw-{hostname}"'))
    assert load_config(path).name == "gw-board-7"


def test_the_scheduler_is_told_which_modes_have_long_packets(path):
    path.write_text(MINE)
    airtimes = {mode.name: mode.airtime_s for mode in load_config(path).rig.modes}
    assert airtimes["lora-far"] > 5 * airtimes["lora-near"] > 0
    assert airtimes["mesh"] is None

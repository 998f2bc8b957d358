"""The commented YAML that `modegate init` writes."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ...drivers.registry import DRIVERS
from ..service.mqtt_settings import BrokerSettings
from ..service.text import printable
from .probes import Module

_RADIO_NAMES = {"lora": "lora", "zigbee": "mesh", "rfid": "tags"}
_HEAD = """\
# yaml-language-server: $schema=/usr/share/modegate/gateway.schema.json
# After a change: `modegate check`, then `sudo systemctl reload modegate`.
# `modegate schema --reference` describes every key.
"""
_NO_BROKER = """\
# With no broker, readings stay on the gateway, where `modegate export` reads them.
# mqtt:
#   host: 192.168.1.10
"""
_ACCOUNT = """\
  # username: gateway
  # password_file: /etc/modegate/mqtt-password
"""
_LORA_MODES = """\
    # It listens as the module is set now. To choose, list what your sensors use; several modes take turns.
    # modes:
    #   near: {frequency_mhz: 868.1, spreading_factor: 7}
    #   far: {frequency_mhz: 868.1, spreading_factor: 9}
    # Packets are delivered as raw bytes until a payload is named: cayenne-lpp, json, or one of `payloads` below.
    # payload: gas-node
"""
_PAYLOADS = """\
# payloads:
#   gas-node:
#     format: binary
#     byte_order: big
#     fields:
#       - {name: sender, type: u16}
#       - {name: counter, type: u16}
#       - {name: ch4_percent, type: u16, scale: 0.01, unit: "%"}
"""
_SENSORS = """\
# Every sender is delivered. A named one is also watched for silence. `modegate listen` shows addresses.
# sensors:
#   my-sensor: {{radio: {radio}, address: {address}, period_s: 60}}
"""
_PAGE = """\
# The status page is at http://127.0.0.1:8470. This lets in anyone who can reach the gateway:
# page: {host: 0.0.0.0}
"""
_ADDRESSES = {"lora": "12", "mesh": "0013A20040522BAA", "tags": "E63AE5D5", "beacons": '"A4:C1:38:00:00:01"'}


def first_yaml(
    name: str, mqtt: BrokerSettings | None, modules: Mapping[str, Module], bluetooth: str | None, region: str | None
) -> str:
    radios, used = ["radios:\n"], Counter[str]()
    for port, module in modules.items():
        driver = DRIVERS.load(module.driver)
        assert driver
        stem = _RADIO_NAMES[driver.kind]
        used[stem] += 1
        radios.append(f"  {stem}{used[stem] if used[stem] > 1 else ''}:  # firmware {printable(module.firmware)}\n")
        radios += (f"    {line}\n" for line in _radio_keys(port, module, driver.settings_type.baud, region))
        if stem == "lora":
            radios.append(_LORA_MODES)
    if bluetooth:
        radios.append(f"  beacons:  # {bluetooth}\n    driver: bluetooth\n")
    first = next(iter(used), "beacons")
    parts = (
        f"{_HEAD}gateway: {_scalar(name)}\n",
        _mqtt(mqtt) if mqtt else _NO_BROKER,
        "".join(radios),
        _PAYLOADS if "lora" in used else "",
        _SENSORS.format(radio=first, address=_ADDRESSES[first]),
        _PAGE,
    )
    return "\n".join(filter(None, parts))


def _radio_keys(port: str, module: Module, usual_baud: int, region: str | None) -> Iterator[str]:
    yield f"driver: {module.driver}"
    if "/by-path/" in port:
        yield "# Its adapter has no name of its own, so keep it in the same USB socket."
    yield f"port: {_scalar(port)}"
    if module.baud != usual_baud:
        yield f"baud: {module.baud}"
    if module.driver == "m100":
        yield f"region: {region}"
    if module.driver == "rylr" and re.search("RYLR(89|40)", module.firmware):
        yield "model: rylr896"
    if module.change:
        yield f"# At its first start the gateway will {module.change}."


def _mqtt(mqtt: BrokerSettings) -> str:
    host, port = mqtt.address
    tls = "  tls: {}  # for a private authority: tls: {ca_file: /etc/modegate/ca.pem}\n" if mqtt.tls else ""
    return f"mqtt:\n  host: {_scalar(host)}\n  port: {port}\n{tls}{_ACCOUNT}"


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w/][\w/.-]*", text) else json.dumps(text, ensure_ascii=not text.isprintable())

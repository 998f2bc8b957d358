"""The two gateways of the side-by-side benchmark, each installed from a wheel into an environment of its own."""

import json
from pathlib import Path

import yaml
from environments import ENVIRONMENTS, ROOT, install

PEER = "thingsboard-gateway==3.8.5"


def install_both():
    install("modegate", ROOT)
    install("peer", PEER, "pyserial")


class Modegate:
    """Default settings, the model loaded, and a named sensor behind a RYLR998."""

    name = "modegate"
    topic = "modegate/+/readings/+"

    @staticmethod
    def line(counter):
        return b"+RCV=1,13,%07d,21.50,-80,9\r\n" % counter

    @staticmethod
    def command(folder, port, broker_port):
        settings = {
            "gateway": "bench",
            "state_dir": "state",
            "mqtt": {"host": "127.0.0.1", "port": broker_port},
            "radios": {"lora": {"driver": "rylr", "port": port, "payload": "line"}},
            "payloads": {"line": {"format": "text", "fields": [{"name": "counter"}, {"name": "temperature_c"}]}},
            "sensors": {"probe": {"radio": "lora", "address": 1}},
        }
        (folder / "gateway.yaml").write_text(yaml.safe_dump(settings))
        return [ENVIRONMENTS / "modegate" / "bin" / "modegate", "run", "--config", folder / "gateway.yaml"]


class Peer:
    """SQLite storage, with statistics, remote configuration and rate limits off, and batches of 1,000 every 10 ms."""

    name = "peer"
    topic = "v1/gateway/telemetry"

    @staticmethod
    def line(counter):
        return b"%07d,21.50\n" % counter

    @staticmethod
    def command(folder, port, broker_port):
        limits = ("rateLimits", "dpRateLimits", "messagesRateLimits")
        limits += tuple(f"device{limit[0].upper()}{limit[1:]}" for limit in limits)
        connection = {
            "host": "127.0.0.1",
            "port": broker_port,
            "remoteShell": False,
            "remoteConfiguration": False,
            "statistics": {"enable": False},
            "minPackSendDelayMS": 10,
            "security": {"type": "accessToken", "accessToken": "bench"},
            "qos": 1,
            **dict.fromkeys(limits, "0:0"),
        }
        settings = {
            "thingsboard": connection,
            "storage": {"type": "sqlite", "data_file_path": f"{folder}/data/", "max_read_records_count": 1000},
            "grpc": {"enabled": False},
            "connectors": [
                {"name": "serial", "type": "serial", "class": "SerialConnector", "configuration": "line.json"}
            ],
        }
        device = {"name": "probe", "port": port, "baudrate": 115200, "converter": "LineConverter"}
        (folder / "tb_gateway.json").write_text(json.dumps(settings))
        (folder / "line.json").write_text(json.dumps({"name": "serial", "logLevel": "WARNING", "devices": [device]}))
        (folder / "logs.json").write_text(json.dumps({"version": 1, "root": {"level": "WARNING"}}))
        launcher = Path(__file__).parent / "gateway_peer" / "launch.py"
        return ["env", f"TB_GW_CONFIG_DIR={folder}", ENVIRONMENTS / "peer" / "bin" / "python", launcher]

    @staticmethod
    def answer_limits(client, _data, message):
        """The peer sends nothing until its platform has told it its limits."""
        limits = {"rateLimits": {"messages": None}, "gatewayRateLimits": {}, "maxInflightMessages": 10_000}
        client.publish(message.topic.replace("request", "response"), json.dumps(limits), qos=1)

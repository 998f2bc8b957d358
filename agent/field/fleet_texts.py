"""The configuration that a fleet's folder holds: Mosquitto's, its ACL, and each daemon's YAML."""

import json
from collections.abc import Iterable

from ..federation import topics
from ..gateway.reading import topic

#: No gateway's name can start with `@`.
AGGREGATOR = "@aggregator"
CONTROL_ROOM = "@control-room"


def mosquitto_conf(port: int, installed: str) -> str:
    return f"""\
# For Mosquitto's conf.d. The files that it names belong in {installed}.
listener {port}
cafile {installed}/ca.pem
certfile {installed}/broker.pem
keyfile {installed}/broker.key
crlfile {installed}/revoked.pem
acl_file {installed}/acl

# A client is the name in its certificate, and cannot take over the session of another.
allow_anonymous false
require_certificate true
use_identity_as_username true
use_username_as_clientid true

# Readings wait here for a control room that is slow or away.
persistence true
autosave_interval 60
max_queued_messages 1000000
max_packet_size 1048576
set_tcp_nodelay true
"""


def acl(gateways: Iterable[str]) -> str:
    accounts = {
        AGGREGATOR: [f"read {topics.from_gateway('+')}", f"write {topics.AGGREGATOR}/#"],
        CONTROL_ROOM: [f"read {topic('#')}", f"read {topics.STATUS}", f"write {topic('+', 'send', '+')}"],
    }
    for name in sorted(gateways):
        heard = topic(name, "status"), topic(name, "send", "+"), topic("+", "neighbours")
        accounts[name] = [
            f"write {topic(name, '#')}",
            *(f"read {it}" for it in (*heard, topics.CALL, topics.to_gateway(name))),
        ]
    lines = ["# `modegate fleet add` and `revoke` write this file anew."]
    for account, rights in accounts.items():
        lines += "", f"user {account}", *(f"topic {right}" for right in rights)
    return "\n".join([*lines, ""])


def aggregator_yaml(host: str, port: int) -> str:
    return f"""\
# Keep this beside the files that it names, in /etc/modegate.
{_mqtt(host, port, "aggregator")}
signing_key: signing.key
# state_dir: /var/lib/modegate-aggregator
# rounds: {{every_s: 600, gateways_per_round: 5, quorum: 2}}
"""


def gateway_yaml(name: str, host: str, port: int) -> str:
    return f"""\
# These keys take the place of `gateway` and `mqtt` in gateway.yaml. Keep the files that they name beside it.
gateway: {json.dumps(name, ensure_ascii=False)}
{_mqtt(host, port, "gateway")}
federation:
  aggregator_key: aggregator.pub
"""


def _mqtt(host: str, port: int, identity: str) -> str:
    return f"""\
mqtt:
  host: "{host}"
  port: {port}
  tls: {{ca_file: ca.pem, cert_file: {identity}.pem, key_file: {identity}.key}}"""

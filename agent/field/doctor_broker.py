"""Why the broker cannot be reached, or refuses."""

import asyncio
import secrets
import socket
import ssl
from datetime import UTC, datetime

from ..gateway.config import Config
from ..gateway.reading import topic
from ..service.mqtt_connection import SILENCE_S, BrokerError, Connection
from ..service.mqtt_settings import BrokerSettings
from .findings import Finding, fault, note, ok
from .status import Status

# OpenSSL's verification errors.
_NOT_YET_VALID, _EXPIRED, _WRONG_NAME, _WRONG_ADDRESS = 9, 10, 62, 64
_SET_CLOCK = "Set the clock (`sudo date -u -s 'YYYY-MM-DD HH:MM'`), and fit an RTC or name a time server"


async def check_broker(config: Config, status: Status | None) -> Finding:
    if not (mqtt := config.settings.mqtt):
        return note("broker", "none is set, so readings stay on the gateway", "Add `mqtt:` to publish them")
    subject = "broker {}:{}".format(*mqtt.address)
    acl_cure = f"Add `topic readwrite {topic(config.name, '#')}` to this account in the broker's ACL"
    if status and status["broker"] and status["broker"]["connected"]:
        # A second connection with the gateway's identity would push it off.
        if refusal := status["outbox"]["last_refusal"]:
            return fault(subject, f"it refuses readings: {refusal}", acl_cure)
        return ok(subject, "the gateway is connected")
    connection = Connection(lambda message: None, lambda: None)
    try:
        await connection.open(mqtt, f"modegate-{config.name}-{secrets.token_hex(4)}")
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        connection.publish(topic(config.name, "doctor"), b"", False, answer.set_result)
        await asyncio.wait([answer], timeout=SILENCE_S)
    except BrokerError as error:
        return fault(subject, *await _explain(error, mqtt))
    finally:
        connection.close()
    if refusal := answer.result() if answer.done() else "no acknowledgement":
        return fault(subject, f"it accepts the connection but refuses messages: {refusal}", acl_cure)
    if status and status["broker"] and (error_text := status["broker"]["error"]):
        cure = "It tries every 5 s. If this lasts, reload the service"
        return note(subject, f"it works from here, but the gateway last found: {error_text}", cure)
    return ok(subject, "it accepts the connection and a message")


async def _explain(error: BrokerError, mqtt: BrokerSettings) -> tuple[str, str]:
    cause, text = error.__cause__, str(error)
    if isinstance(cause, ssl.SSLCertVerificationError):
        return await _explain_certificate(cause, mqtt)
    if isinstance(cause, socket.gaierror):
        return "unreachable: its name is not known here", "Correct `host`, or write its IP address"
    if isinstance(cause, ConnectionRefusedError):
        cure = "Start the broker, and check `port`. Mosquitto takes other machines only if it has a `listener` line"
        return "unreachable: nothing listens on that port", cure
    if "protocol version" in text:
        return "it refuses MQTT 5", "Set `version: 3.1.1` under `mqtt`"
    if "refused the connection" in text:
        return text, "Check `username` and `password_file` against the broker's accounts"
    if isinstance(cause, ssl.SSLError | ConnectionError) or cause is None:
        if mqtt.tls:
            return f"TLS fails: {text}", "Check that this port speaks TLS, and whether it wants `tls.cert_file`"
        return f"it does not speak plain MQTT: {text}", "Check `port`. If that port is for TLS, add `tls:`"
    return f"unreachable: {text}", "Check the cable, this machine's address and route (`ip route`), and any firewall"


async def _explain_certificate(error: ssl.SSLCertVerificationError, mqtt: BrokerSettings) -> tuple[str, str]:
    clock = f"this machine's clock says {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    if error.verify_code == _NOT_YET_VALID:
        return f"the clock is behind: {clock}, and the certificate is not valid yet{await _validity(mqtt)}", _SET_CLOCK
    if error.verify_code == _EXPIRED:
        cause = f"the certificate has expired{await _validity(mqtt)}, or the clock is wrong: {clock}"
        return cause, f"If that date is right, renew the broker's certificate or its authority's. If not: {_SET_CLOCK}"
    if error.verify_code in (_WRONG_NAME, _WRONG_ADDRESS):
        return f"its certificate is not made out to {mqtt.host}", "Set `host` to the name in the certificate"
    return (
        f"its certificate is not trusted: {error.verify_message}",
        "Set `tls.ca_file` to the authority that signed it",
    )


async def _validity(mqtt: BrokerSettings) -> str:
    from cryptography.x509 import load_pem_x509_certificate

    try:
        pem = await asyncio.to_thread(ssl.get_server_certificate, mqtt.address, timeout=SILENCE_S)
        certificate = load_pem_x509_certificate(pem.encode())
    except (OSError, ValueError):
        return ""
    return f" (it runs from {certificate.not_valid_before_utc:%Y-%m-%d} to {certificate.not_valid_after_utc:%Y-%m-%d})"

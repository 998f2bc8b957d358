"""The gateway's Prometheus metrics."""

import re
import time
from typing import Any

from ...service.http_server import Response
from ...service.metrics import Metrics
from ..context import Context
from .overview import described_senders

_NAME = re.compile(r"[a-z0-9_]+")


async def gateway_metrics(context: Context) -> Response:
    metrics, status = Metrics(), context.status()
    _add_gateway(metrics, status)
    _add_radios(metrics, status["radios"])
    for label, traffic in context.director.scheduler.tracker.by_name.items():
        listened_s = round(traffic.log.total_s(time.monotonic()), 3)
        metrics.add("listening_seconds_total", "Time spent listening.", listened_s, mode=label)
    async for batch in described_senders(context):
        for sender in batch:
            if sender["named"]:  # or anyone with a transmitter could fill the database with series
                _add_sensor(metrics, sender)
    return metrics.response()


def _add_gateway(metrics: Metrics, status: dict[str, Any]) -> None:
    add, outbox, broker = metrics.add, status["outbox"], status["broker"]
    add("info", "Always 1.", 1, **{key: status[key] for key in ("gateway", "version", "policy", "config_sha256")})
    add("uptime_seconds", "Time since the start.", status["uptime_s"])
    add("readings_total", "Readings heard.", status["readings"])
    add("repeats_total", "Packets that repeated a reading.", status["repeats"])
    add("backlog_readings", "Readings not yet delivered.", outbox["backlog"])
    add("delivered_total", "Readings that the broker acknowledged.", outbox["delivered"])
    add("refused_total", "Times that the broker refused a reading.", outbox["refused"])
    add("shed_total", "Readings lost to a full outbox.", outbox["shed"])
    add("disk_ok", "Whether readings can be stored.", not outbox["disk_error"])
    add("broker_connected", "Whether the broker is connected.", broker and broker["connected"])
    for reason, count in status["dropped"].items():
        add("dropped_total", "Things thrown away.", count, reason=reason)
    for part in ("entropy", "model", "round"):
        given = status.get(part)
        figures = {f"{part}_{key}": it for key, it in given.items()} if isinstance(given, dict) else {part: given}
        for name, figure in figures.items():
            if isinstance(figure, int | float) and _NAME.fullmatch(name):
                add(name, f"From `{part}` in the status.", figure)


def _add_radios(metrics: Metrics, radios: dict[str, Any]) -> None:
    for name, radio in radios.items():
        metrics.add("radio_up", "Whether the radio works.", not radio["error"], radio=name)
        for key in ("packets", "switches", "failures"):
            metrics.add(f"radio_{key}_total", f"The radio's {key}.", radio[key], radio=name)
        for reason, count in radio["dropped"].items():
            metrics.add("radio_dropped_total", "What its driver threw away.", count, radio=name, reason=reason)


def _add_sensor(metrics: Metrics, sender: dict[str, Any]) -> None:
    add, name = metrics.add, sender["name"]
    add("sensor_silent", "1 if silent or never heard.", sender["state"] in ("silent", "never_heard"), sensor=name)
    add("sensor_readings_total", "Its readings heard.", sender["readings"], sensor=name)
    add("sensor_age_seconds", "Time since its last packet.", sender["age_s"], sensor=name)
    add("sensor_rssi_dbm", "The strength of its last packet.", sender["rssi_dbm"], sensor=name)
    add("sensor_coverage_ratio", "Readings heard over sent, by its counter.", sender["coverage"], sensor=name)
    for key, it in sender["values"].items():
        if not isinstance(it["value"], str) and not it["old"]:
            add("sensor_value", "Its latest value, while that is current.", it["value"], sensor=name, name=key)

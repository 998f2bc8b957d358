"""Announces the named sensors to Home Assistant, and gives each of their values a topic."""

import asyncio
import hashlib
import math
import re
from typing import Any

from .... import __version__
from ...service.mqtt_connection import Message
from ...service.text import printable
from ..context import Context, joined
from ..intake import Heard
from ..reading import to_json, topic_level
from .senders import MAX_VALUES, Sender, Senders, Series, old_after_s

PREFIX = "homeassistant"
EVERY_S = 1.0
ROOM_WAIT_S = 0.01
LONGEST_STATE = 255
#: By unit and a word of the value's name, which together leave no doubt.
DEVICE_CLASSES = {
    ("°C", ""): "temperature",
    ("%", "humidity"): "humidity",
    ("%", "battery"): "battery",
    ("%", "moisture"): "moisture",
    ("hPa", ""): "pressure",
    ("V", ""): "voltage",
    ("lx", ""): "illuminance",
    ("ppm", "co2"): "carbon_dioxide",
}


async def announce_sensors(context: Context) -> None:
    """States are neither retained nor queued: Home Assistant would take an old one for new."""
    session = context.session
    if not (session and context.config.watch.home_assistant):
        return
    named, node = context.shared(Senders).named, identifier(context.config.name)
    ours = {identifier(name) for name in named}
    announced: dict[str, set[str]] = {}
    news: dict[str, float] = {}
    changed = asyncio.Event()

    def note(heard: Heard) -> None:
        if heard.reading and heard.found.sensor:
            news.setdefault(heard.found.sender, heard.packet.at)
            changed.set()

    def withdraw_if_gone(message: Message) -> None:
        if message.payload and message.topic.split("/")[3].partition("__")[0] not in ours:
            context.notify(Message(message.topic, b"", retained=True))

    def announce(sender: Sender) -> bool:
        known = announced.setdefault(sender.name, set())
        before = len(known)
        for name, series in sender.values.items():
            if name not in known and series.value is not None and len(known) < MAX_VALUES:
                known.add(name)
                context.notify(_announcement(context, sender, name, series))
        return len(known) > before

    async def publish(sender: Sender, since: float) -> None:
        for name, series in list(sender.values.items()):
            while session.connection and session.connection.room <= 0:
                await asyncio.sleep(ROOM_WAIT_S)
            if session.connection and series.at >= since and name in announced.get(sender.name, ()):
                session.connection.publish(_state_topic(context, sender, name), _state(series), False, None)

    with (
        context.observing(note),
        context.subscribed(f"{PREFIX}/+/{node}/+/config", withdraw_if_gone),
        joined(session.on_connected, announced.clear),  # a broker may have lost what it retained
    ):
        while await changed.wait():
            batch = dict(news)
            news.clear()
            changed.clear()
            if session.connection and sum(announce(named[name]) for name in batch):
                await asyncio.sleep(EVERY_S)  # for Home Assistant to subscribe
            for name, since in batch.items():
                await publish(named[name], since)
            await asyncio.sleep(EVERY_S)


def _state_topic(context: Context, sender: Sender, name: str) -> str:
    return context.topic("values", topic_level(sender.name), topic_level(name))


def _announcement(context: Context, sender: Sender, name: str, series: Series) -> Message:
    node, device = identifier(context.config.name), identifier(sender.name)
    entity = f"{device}__{identifier(name)}"
    config: dict[str, Any] = {
        "name": printable(name),
        "unique_id": f"modegate_{node}_{entity}",
        "state_topic": _state_topic(context, sender, name),
        "availability_topic": context.topic("status"),
        "availability_template": "{{ 'online' if value_json.online else 'offline' }}",
        "device": {"identifiers": [f"modegate_{node}_{device}"], "name": printable(sender.name)},
        "origin": {"name": "modegate", "sw_version": __version__},
    }
    if period_s := sender.sensor and sender.sensor.settings.period_s:
        config["expire_after"] = math.ceil(old_after_s(period_s) + EVERY_S)
    is_flag = isinstance(series.value, bool)
    if not is_flag and not isinstance(series.value, str):
        config["state_class"] = "measurement"
        if series.unit:
            config["unit_of_measurement"] = series.unit
        for (unit, word), device_class in DEVICE_CLASSES.items():
            if unit == series.unit and word in name:
                config["device_class"] = device_class
    component = "binary_sensor" if is_flag else "sensor"
    return Message(f"{PREFIX}/{component}/{node}/{entity}/config", to_json(config), retained=True)


def _state(series: Series) -> bytes:
    """Home Assistant reads `None` as unknown."""
    if isinstance(series.value, bool):
        return b"ON" if series.value else b"OFF"
    return printable(str(series.value))[:LONGEST_STATE].encode()


def identifier(name: str) -> str:
    """Discovery allows only letters, digits, `_` and `-`. The hash keeps apart names that differ in the rest."""
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return "-".join([*re.findall("[A-Za-z0-9]+", name[:40]), digest])

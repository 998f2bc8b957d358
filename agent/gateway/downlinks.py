"""Transmits the commands published on `send/<sensor>`, and answers each on `sent/<sensor>`."""

import asyncio
import json
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ...drivers.radio import Radio, RadioError, RefusedError
from ..service.mqtt_connection import Message
from ..service.tasks import stop
from .context import Context
from .duty_cycle import DutyCycle
from .intake import Heard
from .radio_config import ModeConfig
from .reading import to_json, topic_level
from .sensor_config import SensorConfig

MAX_WAITING = 64
MAX_COMMAND_BYTES = 4096
MAX_ID = 64
REMEMBERED_IDS = 1024
_SHAPE = 'send JSON such as {"id": "1", "time": "2027-01-04T10:00:00Z", "hex": "01ff"}, or with "text" for "hex"'


@dataclass(frozen=True)
class Command:
    sensor: SensorConfig
    data: bytes
    #: The monotonic time after which it must not go out.
    stale_at: float


async def serve_downlinks(context: Context) -> None:
    if context.session and context.config.settings.downlinks.enabled:
        await _Downlinks(context).run()


class _Downlinks:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._settings = context.config.settings.downlinks
        self._duty_cycle = DutyCycle(self._settings.region, context.config.settings.state_dir / "duty-cycle.json")
        self._sensors = {topic_level(name): sensor for name, sensor in context.config.sensors.items()}
        self._last_heard: dict[str, Heard] = {}
        self._seen: deque[tuple[str, object]] = deque(maxlen=REMEMBERED_IDS)
        self._in_order: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        commands = self._context.subscribed(self._context.topic("send", "+"), self._received, retain_as_published=True)
        try:
            with commands, self._context.observing(self._note):
                await asyncio.Future()
        finally:
            await stop(self._tasks)

    def _note(self, heard: Heard) -> None:
        if heard.found.sensor:
            self._last_heard[heard.found.sender] = heard

    def _received(self, message: Message) -> None:
        if not message.payload:  # someone cleared a retained message
            return
        level, identifier = message.topic.rpartition("/")[2], None
        try:
            fields = _fields(message.payload)
            identifier = fields.get("id")
            if (level, identifier) in self._seen:  # QoS 1 may deliver it twice
                self._context.drops["downlink_repeat"] += 1
                return
            command = self._command(level, fields, message.retained)
        except RefusedError as error:
            self._answer(level, identifier, str(error))
            return
        if identifier is not None:
            self._seen.append((level, identifier))
        self._tasks.add(task := asyncio.create_task(self._send_and_answer(level, identifier, command)))
        task.add_done_callback(self._tasks.discard)

    def _command(self, level: str, fields: dict[str, Any], retained: bool) -> Command:
        if retained:
            raise RefusedError("a retained command is never sent; publish it without the retain flag")
        if level not in self._sensors:
            raise RefusedError("no sensor of this name is in the gateway's YAML")
        try:
            (form,) = fields.keys() & {"hex", "text"}
            data = bytes.fromhex(fields[form]) if form == "hex" else fields[form].encode()
            issued = datetime.fromisoformat(fields["time"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise RefusedError(_SHAPE) from None
        if issued.tzinfo is None or not data:
            raise RefusedError(_SHAPE)
        age_s, limit_s = time.time() - issued.timestamp(), self._settings.max_age_s
        if abs(age_s) > limit_s:
            raise RefusedError(
                f"stale: its time is {abs(age_s):.0f} s from the gateway's, and the limit is {limit_s:g}"
            )
        if len(self._tasks) >= MAX_WAITING:
            raise RefusedError(f"{MAX_WAITING} commands are already waiting")
        return Command(self._sensors[level], data, time.monotonic() + limit_s - max(0.0, age_s))

    async def _send_and_answer(self, level: str, identifier: object, command: Command) -> None:
        error: str | None = "the gateway stopped or reloaded before it knew the outcome"
        try:
            async with self._in_order[command.sensor.radio]:
                await self._send(command)
            error = None
        except RadioError as failure:
            error = str(failure)
        finally:
            if error and (level, identifier) in self._seen:  # so that the sender may try again
                self._seen.remove((level, identifier))
            self._answer(level, identifier, error)

    async def _send(self, command: Command) -> None:
        mode, address = self._route(command.sensor)

        async def transmit(radio: Radio[Any, Any]) -> float:
            frequency_mhz, airtime_s = await radio.prepare_send(len(command.data))
            if frequency_mhz and (wait_s := await self._duty_cycle.book(frequency_mhz, airtime_s)):
                return wait_s
            if time.monotonic() > command.stale_at:
                raise RefusedError("stale: it could not go out in time")
            await radio.send(command.data, address)
            return 0.0

        while wait_s := await self._context.director.borrow(mode, mode.send_power_mw, transmit):
            if time.monotonic() + wait_s > command.stale_at:
                raise RefusedError(f"the duty cycle keeps this band silent for another {wait_s:.0f} s")
            await asyncio.sleep(wait_s)

    def _route(self, sensor: SensorConfig) -> tuple[ModeConfig, str | None]:
        if heard := self._last_heard.get(sensor.name):
            return heard.mode, heard.packet.address
        if len(sensor.modes) > 1:
            raise RefusedError("it has not been heard yet, so its mode is unknown; set its `mode` in the YAML")
        return sensor.modes[0], next(iter(sensor.addresses), None)

    def _answer(self, level: str, identifier: object, error: str | None) -> None:
        if error:
            self._context.drops["downlink_refused"] += 1
        result = {"id": identifier, "sent": error is None} | ({"error": error} if error else {})
        self._context.notify(Message(self._context.topic("sent", level), to_json(result)))


def _fields(payload: bytes) -> dict[str, Any]:
    if len(payload) > MAX_COMMAND_BYTES:
        raise RefusedError(f"the command is longer than {MAX_COMMAND_BYTES} bytes")
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise RefusedError(_SHAPE)
    if not isinstance(fields.get("id", ""), str | int) or len(str(fields.get("id"))) > MAX_ID:
        raise RefusedError(f"`id` must be text or a whole number of up to {MAX_ID} characters")
    return fields

"""Puts the gateway together, starts it, reloads it and stops it."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from functools import partial
from typing import Any

from ... import __version__
from ...drivers.packet import Packet
from ..scheduling.scheduler import Scheduler
from ..service.control_server import serve_control
from ..service.errors import InputError
from ..service.mqtt_session import Session
from ..service.state_folder import claimed
from ..service.tasks import keep_running, stop
from .config import Config
from .context import Context, Feature
from .decoder import Decoder
from .director import Director
from .downlinks import serve_downlinks
from .fleet import features as fleet
from .intake import Heard, Intake
from .latest import publish_latest
from .learn import features as learn
from .memory import new_scheduler, save_tracker
from .neighbours import exchange_with_neighbours
from .outbox import Outbox
from .presence import last_will, publish_status
from .radio_commands import radio_command
from .radio_config import ModeConfig, RadioConfig
from .reading import iso_time
from .store import Store
from .watch import features as watch

log = logging.getLogger(__name__)

#: Whatever is not on a reading's own path. One that fails is started again, and readings flow meanwhile.
FEATURES: tuple[Feature, ...] = (
    publish_status,
    publish_latest,
    serve_downlinks,
    exchange_with_neighbours,
    save_tracker,
    *watch.FEATURES,
    *learn.FEATURES,
    *fleet.FEATURES,
)


class Gateway:
    """Make it inside a running loop."""

    def __init__(self, config: Config) -> None:
        self.started = asyncio.Event()
        self._began = time.monotonic()
        token, drops = secrets.token_hex(4), Counter[str]()
        outbox = Outbox(config.name, Store(config.settings.state_dir, config.storage), drops)
        self._intake = Intake(config, token, outbox.clock, drops)
        outbox.on_change = self._health_changed
        director = Director(config, new_scheduler(config, None), self._take, self._health_changed)
        self.context = Context(config, token, director, outbox, drops, self.status)
        self.context.commands["radio"] = partial(radio_command, self.context)
        self._features: list[asyncio.Task[None]] = []
        self._uplink: list[asyncio.Task[None]] = []
        self._changing = asyncio.Lock()

    async def run(self) -> None:
        """Runs until cancelled, and then stores whatever is undelivered."""
        context, folder = self.context, self.context.config.settings.state_dir
        with claimed(folder):
            storing = keep_running("outbox", context.outbox.run)
            control = keep_running("control socket", lambda: serve_control(folder, context.commands))
            try:
                self._connect()
                self._start_features()
                await context.director.configure(context.config, lambda scheduler: scheduler)
                log.info("gateway %s started, policy %s", context.config.name, context.director.scheduler.policy)
                self.started.set()
                await asyncio.Future()
            finally:
                async with self._changing:
                    await context.director.close()
                    await stop([control, *self._features])
                    await self._disconnect()
                    await stop([storing])

    async def reload(self, config: Config) -> None:
        """Apply a new YAML. Radios and a broker whose settings are unchanged are not touched."""
        context = self.context
        async with self._changing:
            old = context.config
            if (config.name, config.settings.state_dir) != (old.name, old.settings.state_dir):
                raise InputError(f"{config.path}: `gateway` and `state_dir` change only at a start. Restart instead.")
            decoder = Decoder(config)
            await stop(self._features)
            await context.director.configure(config, partial(self._switch_over, config, decoder))
            if config.settings.mqtt != old.settings.mqtt:
                await self._disconnect()
                self._connect()
            self._start_features()

    def status(self) -> dict[str, Any]:
        context, scheduler = self.context, self.context.director.scheduler
        session = context.session
        status = {
            "online": True,
            "gateway": context.config.name,
            "token": context.token,
            "time": iso_time(context.outbox.clock.time_ms(time.monotonic())),
            "time_uncertain": context.outbox.clock.uncertain,
            "uptime_s": round(time.monotonic() - self._began),
            "version": __version__,
            "config_sha256": context.config.sha256,
            "policy": scheduler.policy,
            "model_error": scheduler.fallback_reason,
            "broker": session and {"connected": session.connection is not None, "error": session.error},
            "radios": {name: supervisor.status() for name, supervisor in context.director.supervisors.items()},
            "readings": self._intake.readings,
            "repeats": self._intake.repeats,
            "outbox": context.outbox.status(),
            "dropped": dict(context.drops),
        }
        for part in context.status_parts:
            status |= part()
        return status

    def _take(self, packet: Packet, radio: RadioConfig, mode: ModeConfig, listened_s: float) -> Heard | None:
        heard = self._intake.take(packet, radio, mode, listened_s)
        if heard:
            if heard.reading:
                self.context.outbox.add(heard.reading)
            for observer in self.context.observers:
                try:
                    observer(heard)
                except Exception:  # it would take the rest of this read's packets with it
                    if not self.context.drops["observer_fault"]:
                        log.exception("a feature failed on a packet")
                    self.context.drops["observer_fault"] += 1
        return heard

    def _switch_over(self, config: Config, decoder: Decoder, earlier: Scheduler) -> Scheduler:
        """The instant at which packets begin to be read by the new YAML."""
        self.context.config, self._intake.decoder = config, decoder
        self.context.outbox.store.settings = config.storage
        return new_scheduler(config, earlier)

    def _health_changed(self) -> None:
        for watcher in self.context.health_watchers:
            watcher()

    def _start_features(self) -> None:
        self._features = [keep_running(feature.__name__, partial(feature, self.context)) for feature in FEATURES]

    def _connect(self) -> None:
        context = self.context
        name, token, mqtt = context.config.name, context.token, context.config.settings.mqtt
        context.session = None
        if mqtt:
            context.session = Session(mqtt, f"modegate-{name}-{token}", last_will(name, token), context.drops)
            context.outbox.attach(context.session, mqtt.drain_per_s)
            self._uplink = [keep_running("uplink", context.session.run)]

    async def _disconnect(self) -> None:
        if self.context.session:
            await self.context.session.settle()
        await stop(self._uplink)

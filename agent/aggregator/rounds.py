"""Runs the coordinator on the broker, the clock and the store."""

import asyncio
import json
import logging
import secrets
import time
from collections import Counter
from collections.abc import Callable

from ..federation import topics
from ..federation.coordinator import Coordinator, Effects, Version
from ..federation.state import RoundRecord
from ..service.mqtt_connection import Message
from ..service.mqtt_session import Session
from .config import Config
from .store import Store

log = logging.getLogger(__name__)


def _presence(online: bool) -> Message:
    return Message(topics.STATUS, json.dumps({"online": online}).encode(), retained=True)


class Rounds:
    def __init__(self, config: Config, store: Store) -> None:
        self.config = config
        self.store = store
        self.drops = Counter[str]()
        client_id = f"modegate-aggregator-{secrets.token_hex(4)}"
        self.session = Session(config.settings.mqtt, client_id, _presence(False), self.drops)
        self.session.subscribe(topics.from_gateway("+"), self._received)
        self.session.on_connected.append(self._connected)
        self.on_round_end: list[Callable[[RoundRecord], None]] = []
        self._changed = asyncio.Event()
        self._obstacle: str | None = None
        state, model = store.state(), store.model(store.latest_version())
        if not model:
            model = config.base
            store.save(state, Effects(versions=[Version(model, "base model", milestone=True)]))
        settings, economy = config.settings, None
        if settings.budget or settings.contracts:
            from ..federation.economy.steering import Economy  # a fleet without them does not pay for the solvers

            economy = Economy(settings.budget, settings.contracts, settings.rounds, state)
        self.coordinator = Coordinator(
            config.settings.rounds,
            config.signer,
            model,
            state,
            grow=None if settings.flower else config.grow,
            seed=secrets.randbits(64),
            now=time.monotonic(),
            economy=economy,
        )
        self._follow_base()

    async def run(self) -> None:
        """Raises `sqlite3.Error` if the store fails, having sent nothing that it does not hold."""
        loop = asyncio.get_running_loop()
        while True:
            self._changed.clear()
            if not self.session.connection:  # a deadline must not pass while nobody can answer
                await self._changed.wait()
                continue
            self.coordinator.tick(time.monotonic())
            self.act()
            timer = loop.call_later(self.coordinator.due - time.monotonic(), self._changed.set)
            await self._changed.wait()
            timer.cancel()

    def act(self) -> None:
        """Store and then send whatever the coordinator has decided."""
        effects = self.coordinator.take_effects()
        if effects.state_changed:
            try:
                self.store.save(self.coordinator.state, effects)
            except Exception:
                self.coordinator.put_back(effects)
                raise
        if effects.call:
            self.session.notify(Message(topics.CALL, effects.call, retained=True))
        for name, letter in effects.letters:
            self.session.notify(Message(topics.to_gateway(name), letter))
        for version in effects.versions:
            if version.milestone:
                log.info("model %d, %d columns: %s", version.model.version, len(version.model.columns), version.reason)
        for record in effects.rounds:
            _log_round(record)
            for listener in self.on_round_end:
                listener(record)
        if (obstacle := self.coordinator.state.accounts.obstacle) and effects.rounds and not self._obstacle:
            log.warning("no training: %s", obstacle)
        if effects.rounds:
            self._obstacle = obstacle

    def wake(self) -> None:
        self._changed.set()

    def _follow_base(self) -> None:
        """After an upgrade or a change of `model`. What a fleet has learned is kept while gateways can run it."""
        base, coordinator = self.config.base, self.coordinator
        model, state = coordinator.model, coordinator.state
        untouched = not (model.trainable or state.forced_version)
        if model.layout != base.layout or (untouched and model.digests != base.digests):
            coordinator.impose(base, "new base model", forced=False)

    def _received(self, message: Message) -> None:
        self.coordinator.receive(topics.sender(message.topic), message.payload)
        self.wake()

    def _connected(self) -> None:
        self.session.notify(_presence(True))
        self.coordinator.repeat(time.monotonic())
        self.wake()


def _log_round(record: RoundRecord) -> None:
    refused = ", ".join(f"{count} {reason}" for reason, count in record.refused.items())
    log.log(
        logging.DEBUG if record.outcome in ("watched", "pinned", "over_budget") and not refused else logging.INFO,
        "round %d %s: %d reports, %d of %d updates accepted, model %d%s",
        *(record.number, record.outcome, len(record.reports), len(record.accepted), len(record.chosen), record.version),
        f"; refused {refused}" if refused else "",
    )

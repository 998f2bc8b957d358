"""What `modegate fleet` may ask of the running aggregator."""

from collections.abc import AsyncGenerator
from typing import Any

from ..federation.model import Model
from ..service.control_server import Handler
from ..service.errors import UserError
from . import views
from .rounds import Rounds
from .site_rounds import SiteRounds

Answers = AsyncGenerator[dict[str, Any], None]


class Commands:
    def __init__(self, rounds: Rounds) -> None:
        self._rounds = rounds
        self._store = rounds.store
        self._coordinator = rounds.coordinator

    def handlers(self) -> dict[str, Handler]:
        own = self.status, self.rounds, self.round, self.models, self.restore, self.unpin
        return {"exchange": SiteRounds(self._rounds).exchange, **{it.__name__: it for it in own}}

    async def status(self) -> Answers:
        yield views.status(self._rounds)

    async def rounds(self, count: int) -> Answers:
        for number in self._store.round_numbers(count):
            if found := self._store.round(number):
                yield views.summary(*found)

    async def round(self, number: int) -> Answers:
        if not (found := self._store.round(number)):
            raise UserError(f"Round {number} is not on record. `modegate fleet rounds` lists those that are.")
        yield views.summary(*found) | {"gateways": {name: it._asdict() for name, it in found[1].reports.items()}}

    async def models(self, count: int) -> Answers:
        for model in self._store.models(count):
            current = model["version"] == self._coordinator.model.version
            yield model | {"current": current, "pinned": current and self._coordinator.state.pinned}

    async def restore(self, version: int | str | None, pin: bool) -> Answers:
        """`None` is the current model for a pin, and the one before it for a rollback."""
        current = self._coordinator.model.version
        if version is None:
            version = current if pin else self._before(current)
        model, name = self._find(version), "the base model" if version == "base" else f"model {version}"
        self._coordinator.impose(model, f"pinned {name}" if pin else f"rolled back to {name}", pinned=pin)
        self._apply()
        yield {"from": name, "version": self._coordinator.model.version}

    async def unpin(self) -> Answers:
        was_pinned = self._coordinator.state.pinned
        self._coordinator.unpin()
        self._apply()
        yield {"was_pinned": was_pinned}

    def _apply(self) -> None:
        self._rounds.wake()
        self._rounds.act()

    def _before(self, version: int) -> int:
        """Counted from where these columns first appeared, so that a second rollback does not undo the first."""
        if not (earlier := self._store.latest_version(below=self._store.first_version_like(version))):
            raise UserError("There is no earlier model to roll back to.")
        return earlier

    def _find(self, version: int | str) -> Model:
        base = self._rounds.config.base
        model = base if version == "base" else self._store.model(int(version))
        if not model:
            raise UserError(f"Model {version} is not on record. `modegate fleet models` lists those that are.")
        if model.layout != base.layout:
            raise UserError(f"Model {version} is from a release with other inputs, so this one cannot build on it.")
        return model

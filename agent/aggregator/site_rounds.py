"""Runs this site's rounds on behalf of a federation of sites."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from ..federation import sites
from ..federation.model import Model
from ..federation.state import RoundRecord
from ..service.errors import UserError
from ..service.files import read_state
from .rounds import Rounds


class SiteRounds:
    def __init__(self, rounds: Rounds) -> None:
        self._rounds = rounds
        self._one_at_a_time = asyncio.Lock()

    async def exchange(self, offered: bool, rounds: int) -> AsyncGenerator[dict[str, Any], None]:
        """Take the offered model if there is one, go on from it for this many rounds, and give the result."""
        if not self._rounds.config.settings.flower:
            raise UserError("This site is in no federation of sites. Put `flower: true` in the aggregator's YAML.")
        coordinator, samples = self._rounds.coordinator, 0
        async with self._one_at_a_time:
            if offered:
                self._refuse_if_pinned()
                coordinator.follow(self._offered())
                self._rounds.act()
                self._rounds.wake()
                for record in await self._next_rounds(rounds):
                    samples += sum(record.reports[name].samples for name in record.accepted)
                self._refuse_if_pinned()
            wants_column = coordinator.state.wants_column
            yield {"model": sites.to_json(coordinator.model), "samples": samples, "wants_column": wants_column}

    def _refuse_if_pinned(self) -> None:
        if self._rounds.coordinator.state.pinned:
            raise UserError("This site's model is pinned. `modegate fleet unpin` lets it take part again.")

    def _offered(self) -> Model:
        config = self._rounds.config
        try:
            model = sites.from_json(read_state(config.settings.state_dir / sites.OFFER_NAME, sites.FORMAT) or {})
            fits = model.layout == config.base.layout and sites.is_finite(model) and config.can_run(model)
        except (ValueError, KeyError, TypeError):
            fits = False
        if not fits:
            raise UserError("The federation's model does not fit this site. Run one release of modegate at all sites.")
        return model

    async def _next_rounds(self, count: int) -> list[RoundRecord]:
        ended = asyncio.Queue[RoundRecord]()
        self._rounds.on_round_end.append(ended.put_nowait)
        try:
            return [await ended.get() for _ in range(count)]
        finally:
            self._rounds.on_round_end.remove(ended.put_nowait)

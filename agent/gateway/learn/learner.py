"""Puts the right model to work, gathers its experience, and replaces it when a better one has been learned."""

from __future__ import annotations

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ....models.errors import ModelError
from ....models.files import INT8_NAME, SHIPPED, WEIGHTS_NAME, read_model_file
from ...learning.history import EPISODE_S
from ...learning.labelling import Labeller
from ...learning.probation import CHECK_S, CoverageMeter, Probation
from ...scheduling.network_policy import Network, NetworkAppraiser, load_network
from ...scheduling.state_vectors import LAYOUT
from ...service.threads import in_daemon_thread
from ..context import Context, joined
from .errands import Outcome, Situation
from .errors import LearningError
from .promotions import Learned, Promotions, digest_of, model_folder
from .store import HistoryStore
from .trainer import run_job

if TYPE_CHECKING:
    from ....models.progressive import ProgressiveNetwork
    from ...learning.gate import Verdict
    from ...learning.scoring import Scores

log = logging.getLogger(__name__)

T = TypeVar("T")

#: Episodes that pass before a gateway tries another model, its own or its fleet's.
PAUSE_AFTER_REFUSAL = 3
PAUSE_AFTER_ROLLBACK = 24


class Learner:
    """One a daemon, from `context.shared`. What runs in the trainer raises LearningError."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = HistoryStore(context.config.settings.state_dir)
        self._meter = CoverageMeter()
        self._promotions = Promotions("")
        self._base_folder = SHIPPED
        self._base_network: Network | None = None
        self._labeller: Labeller | None = None
        self._installed = asyncio.Event()
        #: Held for a job and for what follows from it: there is memory for one trainer only.
        self._busy = asyncio.Lock()
        self._federated = False
        #: The latest, for the status.
        self.scores: Scores | None = None
        self._event: str | None = None

    async def run(self) -> None:
        self._install()
        self._installed.set()
        try:
            with joined(self._context.status_parts, self._status):
                await (self._watch(self._labeller) if self._labeller else asyncio.Future())
        finally:
            self._installed.clear()
            if self._labeller:
                await self._end_episode(self._labeller)

    @contextmanager
    def federated(self) -> Iterator[None]:
        """Meanwhile the gateway grows no column of its own."""
        self._federated = True
        try:
            yield
        finally:
            self._federated = False

    async def base(self) -> ProgressiveNetwork | None:
        """The weights that the gateway started from, or `None` if it cannot learn."""
        from ....models.weights import load_weights

        await self._installed.wait()
        try:
            load = partial(load_weights, self._base_folder / WEIGHTS_NAME, LAYOUT)
            return await in_daemon_thread(load) if self._labeller else None
        except ModelError as error:
            log.warning("%s", error)
            return None

    async def call(self, function: Callable[..., T], network: ProgressiveNetwork, *arguments: object) -> T:
        """Run a module's `function(network, history, anchors, *arguments)` in the trainer."""
        async with self._busy:
            result: T = await self._job("call", function, network, *arguments)
        return result

    async def offer(self, network: ProgressiveNetwork, name: str, *, force: bool = False) -> Verdict:
        """Run `network` if the gate passes it. With `force` there is neither gate nor probation."""
        from ...learning.gate import Verdict

        async with self._busy:
            if (hours := self._promotions.pause) and not force:
                return Verdict(False, f"an earlier model failed here, so none is tried for {hours} h")
            return await self._promote(await self._job("offer", network, force), name, force)

    def _install(self) -> None:
        config, scheduler = self._context.config, self._context.director.scheduler
        path, self._labeller, self._base_network = config.settings.schedule.model, None, None
        file = path if path and not path.is_dir() else (path or SHIPPED) / INT8_NAME
        try:
            self._base_network, digest = load_network(path), digest_of(read_model_file(file))
        except ModelError as error:
            if str(error) != scheduler.fallback_reason:
                log.error("no model is loaded, so the policy is tracker: %s", error)
            scheduler.set_appraiser(None)
            scheduler.fallback_reason = str(error)
            return
        self._base_folder = file.parent
        if not config.learn.learning:
            self._promotions = Promotions(digest)
            scheduler.set_appraiser(NetworkAppraiser(self._base_network, config.rig, config.hints))
            return
        self._promotions = Promotions.load(self._store.folder, digest)
        self._labeller = Labeller(self._running(), config.rig, config.hints, time.monotonic(), secrets.randbits(32))
        scheduler.set_appraiser(self._labeller)

    def _running(self) -> Network:
        """Loads the model that is meant to run, or else the latest before it that is whole."""
        while learned := self._promotions.running:
            try:
                return load_network(self._folder_of(learned))
            except ModelError:
                self._promotions.roll_back()
                self._promotions.refused.remove(learned.digest)
                self._tell(logging.WARNING, f"{learned.name} is damaged, so {self._name} runs")
        assert self._base_network
        return self._base_network

    async def _watch(self, labeller: Labeller) -> None:
        while True:
            for _ in range(round(EPISODE_S / CHECK_S)):
                await asyncio.sleep(CHECK_S)
                await self._check_coverage(labeller)
            if await self._end_episode(labeller):
                await self._review()

    async def _check_coverage(self, labeller: Labeller) -> None:
        async with self._busy:
            counts, promotions = self._meter.read(labeller.tracks, time.monotonic()), self._promotions
            if not (probation := promotions.probation):
                return
            if fall := probation.check(counts):
                failed = self._name
                promotions.roll_back()
                promotions.pause, labeller.network = PAUSE_AFTER_ROLLBACK, self._running()
                self._meter.start_anew(labeller.tracks, time.monotonic())
                self._tell(
                    logging.WARNING, f"{failed} lowered coverage by {100 * fall:.1f} points, so {self._name} runs"
                )
            elif probation.over:
                promotions.trusted, promotions.probation = promotions.running, None
            await self._save()

    async def _end_episode(self, labeller: Labeller) -> bool:
        """Returns whether there was anything in it. A gateway whose modes take no turns has nothing."""
        episode = labeller.end_episode(time.monotonic())
        if len(episode.rows):
            await self._write(partial(self._store.add, episode))
        return bool(len(episode.rows))

    async def _review(self) -> None:
        async with self._busy:
            promotions = self._promotions
            may_learn = not (self._federated or promotions.probation or promotions.pause)
            try:
                self.scores, outcome = await self._job("review", may_learn)
            except LearningError as error:
                self._tell(logging.WARNING, str(error))
                return
            if outcome and not (await self._promote(outcome, "own", force=False)).accepted:
                promotions.pause = PAUSE_AFTER_REFUSAL
            elif promotions.pause:
                promotions.pause -= 1
                await self._save()

    async def _promote(self, outcome: Outcome, name: str, force: bool) -> Verdict:
        (verdict, digest), promotions, labeller = outcome, self._promotions, self._labeller
        assert labeller
        if digest in promotions.refused and not force:
            verdict = verdict._replace(accepted=False, reason="it has lowered coverage here before")
        if not verdict.accepted:
            self._tell(logging.INFO, f"{name} was not promoted: {verdict.reason}")
            return verdict
        learned = None if digest == promotions.base else Learned(name, digest)
        promotions.running = learned
        if force or not learned:
            promotions.trusted, promotions.probation = learned, None
        elif not promotions.probation:
            promotions.probation = Probation(self._meter.start_anew(labeller.tracks, time.monotonic()))
        self._tell(logging.INFO, f"{name} was promoted: {verdict.reason}")
        # Between two decisions on the one loop, so no packet waits and no radio is touched.
        labeller.network = self._running()
        await self._save()
        return verdict

    async def _job(self, job: str, *arguments: object) -> Any:
        await self._installed.wait()
        if not self._labeller:
            raise LearningError("this gateway has no model to learn with")
        running, episode = self._promotions.running, self._labeller.episode(time.monotonic())
        folder = self._folder_of(running) if running else self._base_folder
        return await run_job(Situation(self._store.folder.parent, self._base_folder, folder, episode), job, *arguments)

    async def _save(self) -> None:
        await self._write(partial(deepcopy(self._promotions).save, self._store.folder))

    async def _write(self, write: Callable[[], None]) -> None:
        try:
            await in_daemon_thread(write)
        except OSError as error:
            log.warning("%s cannot be written: %s", self._store.folder, error.strerror)

    def _folder_of(self, learned: Learned) -> Path:
        return model_folder(self._store.folder, learned.digest)

    @property
    def _name(self) -> str:
        running = self._promotions.running
        return running.name if running else "configured" if self._context.config.settings.schedule.model else "shipped"

    def _tell(self, level: int, event: str) -> None:
        log.log(level, "model %s", event)
        self._event = event

    def _status(self) -> dict[str, Any]:
        promotions, scores = self._promotions, self.scores
        model = {
            "name": self._name,
            "sha256": promotions.running.digest if promotions.running else promotions.base,
            "on_probation": promotions.probation is not None,
            "last_event": self._event,
        }
        return {
            "model": model if self._base_network else None,
            "entropy": round(scores.entropy, 4) if scores and scores.rows else None,
        }

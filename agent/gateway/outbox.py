"""The only queue of readings. Publishes first, and commits to disk whatever is not acknowledged in time."""

import asyncio
import logging
import math
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ..service.mqtt_session import Session
from .reading import Reading, marked_late, restamped, topic, topic_level
from .store import Store, StoreError
from .wall_clock import WallClock

log = logging.getLogger(__name__)

T = TypeVar("T")

COMMIT_AFTER_S = 0.04
#: Deleting is in no hurry: a crash before it only repeats a delivery.
DELETE_AFTER_S = 1.0
DISK_RETRY_S = 1.0
REFUSED_RETRY_S = 5.0
DRAIN_STEP_S = 0.1
MAX_DRAIN_BATCH = 1_000
MAX_IN_MEMORY = 50_000
HISTORY_BATCH = 2_000
HISTORY_EVERY_S = 300.0


class Outbox:
    def __init__(self, gateway: str, store: Store, drops: Counter[str]) -> None:
        self.store = store
        self.clock = WallClock(self._restamp)
        self.delivered = 0
        self.refused = 0
        self.last_refusal: str | None = None
        self.disk_error: str | None = None
        #: Called when trouble starts or ends.
        self.on_change: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._topic_prefix = topic(gateway, "readings", "")
        self._drops = drops
        self._disk = ThreadPoolExecutor(1, "store")
        self._session: Session | None = None
        self._drain_per_s = 0.0
        self._last_key = 0
        self._unsaved: dict[int, Reading] = {}
        self._saving: dict[int, Reading] = {}
        self._to_delete: list[int] = []
        self._to_archive: list[Reading] = []
        #: Queued or in flight on the present connection.
        self._sending: dict[int, Reading] = {}
        self._live: deque[int] = deque()
        self._late: deque[int] = deque()
        self._late_sent = asyncio.Event()
        self._has_backlog = asyncio.Event()
        self._refused_in_pass = False
        self._drainer: asyncio.Task[None] | None = None
        self._write_due = asyncio.Event()
        self._sync_due = asyncio.Event()
        self._commit_timer: asyncio.TimerHandle | None = None

    def attach(self, session: Session, drain_per_s: float) -> None:
        session.sender = self
        self._session, self._drain_per_s = session, drain_per_s

    def add(self, reading: Reading) -> None:
        key = self._last_key = self._last_key + 1
        self._unsaved[key] = reading
        if self._commit_timer is None:
            self._commit_if_overdue()
        if len(self._unsaved) > MAX_IN_MEMORY:
            self._shed_from_memory()
        if self._drainer and len(self._sending) < MAX_IN_MEMORY:
            self._sending[key] = reading
            self._live.append(key)
            self.has_room()
        else:
            self._has_backlog.set()

    def status(self) -> dict[str, Any]:
        tally = self.store.tally
        return {
            "backlog": max(0, tally.waiting - len(self._to_delete)) + len(self._unsaved) + len(self._saving),
            "delivered": self.delivered,
            "refused": self.refused,
            "last_refusal": self.last_refusal,
            "shed": tally.shed,
            "damaged_files": tally.damaged_files,
            "disk_error": self.disk_error,
        }

    async def run(self) -> None:
        """Keep the disk up to date until cancelled, then write what is left."""
        archive_at = self._loop.time() + HISTORY_EVERY_S
        retry_s = 0.0
        syncing = self._loop.create_task(self._keep_synced())
        try:
            while True:
                await asyncio.shield(writing := asyncio.ensure_future(self._write()))
                retry_s = min(DISK_RETRY_S, 2 * retry_s + 0.01) if self.disk_error else 0.0
                await asyncio.sleep(retry_s)
                if len(self._to_archive) >= HISTORY_BATCH or self._loop.time() >= archive_at:
                    archive_at = self._loop.time() + HISTORY_EVERY_S
                    await self.archive()
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(archive_at):
                        await self._write_due.wait()
        finally:
            syncing.cancel()
            await writing
            self.clock.review()
            await self._write(everything=True)
            await self.archive()
            if self._unsaved:
                log.error("%d readings could be neither stored nor delivered, and are lost", len(self._unsaved))
            await self._loop.run_in_executor(self._disk, self.store.close)
            self._disk.shutdown()

    async def archive(self) -> None:
        """Write the delivered readings that are still in memory to the history."""
        readings, self._to_archive = self._to_archive, []
        try:
            if readings and self.store.settings.history_days:
                await self._on_disk(self.store.archive, readings, not self.clock.uncertain)
        except StoreError:
            self._drops["history_unstorable"] += len(readings)

    def connected(self) -> None:
        self.clock.review()
        self._has_backlog.set()
        self._drainer = self._loop.create_task(self._drain())

    def disconnected(self) -> None:
        assert self._drainer
        self._drainer.cancel()
        self._drainer = None
        self._sending.clear()
        self._live.clear()
        self._late.clear()

    def has_room(self) -> None:
        connection = self._session and self._session.connection
        while connection and (self._live or self._late) and connection.room > 0:
            late = not self._live
            key = (self._late if late else self._live).popleft()
            reading = self._sending[key]
            body = marked_late(reading.body) if late else reading.body
            connection.publish(self._topic_of(reading), body, False, partial(self._acknowledged, key))
            if late and not self._late:
                self._late_sent.set()

    def _restamp(self, shift_ms: int, uncertain: bool) -> None:
        """Correct whatever this run has heard and not yet delivered."""
        for held in (self._unsaved, self._saving, self._sending):
            held.update({key: restamped(reading, shift_ms, uncertain) for key, reading in held.items() if key > 0})
        self._disk.submit(self.store.restamp, shift_ms, uncertain)  # a failed disk shows at the next write

    def _topic_of(self, reading: Reading) -> str:
        return self._topic_prefix + topic_level(reading.sensor)

    def _acknowledged(self, key: int, refusal: str | None) -> None:
        reading = self._sending.pop(key, None)
        if reading is None:
            return
        if refusal:
            self._keep_refused(reading, refusal)
            return
        self.delivered += 1
        self._to_archive.append(reading)
        if self._unsaved.pop(key, None) is None:
            self._saving.pop(key, None)
            self._to_delete.append(key)
            if len(self._to_delete) == 1:
                self._loop.call_later(DELETE_AFTER_S, self._write_due.set)
        if len(self._to_archive) == HISTORY_BATCH:
            self._write_due.set()

    def _keep_refused(self, reading: Reading, refusal: str) -> None:
        self.refused += 1
        self._refused_in_pass = True
        self._has_backlog.set()
        first = self.last_refusal is None
        self.last_refusal = f"{self._topic_of(reading)}: {refusal}"
        if first:
            log.error("the broker refused a reading on %s. It is kept; check the broker's ACL", self.last_refusal)
            self._loop.call_soon(self.on_change)

    async def _drain(self) -> None:
        """Walk the backlog from its oldest reading, and again for as long as any was refused or left behind."""
        while True:
            await self._has_backlog.wait()
            self._has_backlog.clear()
            self._refused_in_pass = False
            try:
                await self._drain_disk()
            except StoreError:
                self._has_backlog.set()
            for key in [key for key in (*self._saving, *self._unsaved) if key not in self._sending]:
                if reading := self._unsaved.get(key) or self._saving.get(key):
                    await self._send_late({key: reading})
                else:  # it may have reached the disk behind the walk
                    self._has_backlog.set()
            await asyncio.sleep(DISK_RETRY_S)
            if self._refused_in_pass:
                await asyncio.sleep(REFUSED_RETRY_S - DISK_RETRY_S)
            elif self.last_refusal:
                log.info("the broker accepts readings again")
                self.last_refusal = None
                self.on_change()

    async def _drain_disk(self) -> None:
        after_key = None
        while True:
            # The store runs calls in order, so only these can come back although they are already taken care of.
            handled = {*self._sending, *self._to_delete}
            size = min(max(1, int(self._drain_per_s * DRAIN_STEP_S)), MAX_DRAIN_BATCH)
            batch = await self._on_disk(self.store.oldest, after_key, size)
            if not batch:
                return
            after_key = max(batch)
            await self._send_late({key: reading for key, reading in batch.items() if key not in handled})

    async def _send_late(self, readings: dict[int, Reading]) -> None:
        keys = [key for key in readings if key not in self._sending]
        for key in keys:
            self._sending[key] = readings[key]
        self._late.extend(keys)
        self.has_room()
        await asyncio.sleep(len(keys) / self._drain_per_s)
        if self._late:
            self._late_sent.clear()
            await self._late_sent.wait()

    def _commit_due_at(self) -> float:
        return next(iter(self._unsaved.values())).heard_at + COMMIT_AFTER_S if self._unsaved else math.inf

    def _commit_if_overdue(self) -> None:
        self._commit_timer = None
        due_at = self._commit_due_at()
        if due_at <= self._loop.time():
            self._write_due.set()
        elif self._unsaved:
            self._commit_timer = self._loop.call_at(due_at, self._commit_if_overdue)

    async def _write(self, *, everything: bool = False) -> None:
        self._write_due.clear()
        added: dict[int, Reading] = {}
        if everything or self._commit_due_at() <= self._loop.time():
            added, self._unsaved = self._unsaved, {}
        deleted, self._to_delete = self._to_delete, []
        self._saving = dict(added)
        shed_before = self.store.tally.shed
        try:
            await self._on_disk(self.store.write, added, deleted)
            self._set_disk_error(None)
            if added:
                self._sync_due.set()
        except StoreError:
            self._unsaved = self._saving | self._unsaved
            self._to_delete = (deleted + self._to_delete)[-MAX_IN_MEMORY:]
        finally:
            self._saving = {}
        if self.store.tally.shed and not shed_before:
            log.error("the outbox is full: shedding the oldest readings of the lowest priority")
            self.on_change()

    async def _keep_synced(self) -> None:
        while await self._sync_due.wait():
            self._sync_due.clear()
            try:
                await asyncio.to_thread(self.store.sync)
            except StoreError as error:
                self._set_disk_error(str(error))

    async def _on_disk(self, call: Callable[..., T], *arguments: Any) -> T:
        try:
            return await self._loop.run_in_executor(self._disk, call, *arguments)
        except StoreError as error:
            self._set_disk_error(str(error))
            raise

    def _set_disk_error(self, error: str | None) -> None:
        if error:
            self._write_due.set()  # the next write that succeeds ends the alarm
        if error == self.disk_error:
            return
        if error:
            log.error("cannot store readings: %s. Publishing goes on, and memory holds the rest", error)
        else:
            log.info("storing readings again")
        self.disk_error = error
        self.on_change()

    def _shed_from_memory(self) -> None:
        lowest = sorted(self._unsaved, key=lambda key: self._unsaved[key].priority)[: MAX_IN_MEMORY // 100]
        for key in lowest:
            del self._unsaved[key]
        self._drops["unstorable"] += len(lowest)

"""Packets on the air, and how much of them a listener covered."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

from .rig import Mode, Rig, lora_airtime_s


class Packet(NamedTuple):
    start: float
    sender: str
    mode: str
    airtime_s: float
    rssi_dbm: float | None = None
    priority: float = 1.0
    #: A packet that repeats its sender's previous counter is a copy of the same reading.
    counter: int | None = None


class SenderCoverage(NamedTuple):
    heard: int
    sent: int
    priority: float


class Coverage(NamedTuple):
    #: The share of each sender's readings that was heard, averaged over the senders by priority.
    overall: float
    senders: dict[str, SenderCoverage]


class Trace:
    """Packets in the order they were sent. `modes` defaults to those that the packets use."""

    def __init__(self, packets: Iterable[Packet], modes: Iterable[str] | None = None) -> None:
        self.packets = list(packets)
        self.modes = tuple(sorted({packet.mode for packet in self.packets} if modes is None else modes))
        #: For each packet, the index of the first copy of its reading.
        self.readings = array("i")
        latest: dict[str, tuple[int | None, int]] = {}
        for index, packet in enumerate(self.packets):
            counter, earlier = latest.get(packet.sender, (None, 0))
            reading = earlier if counter is not None and counter == packet.counter else index
            latest[packet.sender] = (packet.counter, reading)
            self.readings.append(reading)

    def rig(self, receivers: int = 1) -> Rig:
        """Receivers that can each take any mode, and are deaf for 50 ms after a change."""
        return Rig(tuple(map(_mode, self.modes)), max_radios_on=receivers)

    def coverage(self, heard: Iterable[int]) -> Coverage:
        """Scores the packets with these indices."""
        sent, sent_priority = self._tally(self.readings)
        got, got_priority = self._tally(self.readings[index] for index in heard)
        total = sum(sent_priority[sender] / count for sender, count in sent.items())
        covered = sum(priority / sent[sender] for sender, priority in got_priority.items())
        senders = {name: SenderCoverage(got[name], count, sent_priority[name] / count) for name, count in sent.items()}
        return Coverage(covered / total if total else 0.0, senders)

    def _tally(self, readings: Iterable[int]) -> tuple[Counter[str], dict[str, float]]:
        counts: Counter[str] = Counter()
        priorities: dict[str, float] = {}
        marked = bytearray(len(self.packets))
        for reading in readings:
            marked[reading] = True
        for packet in compress(self.packets, marked):
            counts[packet.sender] += 1
            priorities[packet.sender] = priorities.get(packet.sender, 0.0) + packet.priority
        return counts, priorities


def _mode(name: str) -> Mode:
    spreading = re.search(r"-sf(\d\d?)\b", name)
    airtime_s = lora_airtime_s(int(spreading[1])) if spreading else None
    return Mode(name, name, name.partition("-")[0], airtime_s=airtime_s)

"""Compares what the emulators handed over with what a subscriber got."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

#: A reading is stamped when it is read, which a slow start can delay. A wrong clock is wrong by far more.
TIME_TOLERANCE_S = 30


@dataclass
class Ledger:
    #: When each packet, in hex, was handed over.
    handed: dict[str, float] = field(default_factory=dict)
    kills: list[float] = field(default_factory=list)
    in_damaged_files: set[str] = field(default_factory=set)

    def note(self, transmission):
        self.handed[transmission.data.hex()] = time.time()

    def missing(self, readings):
        return self.handed.keys() - {reading["raw"] for reading in readings}

    def before_a_kill_s(self, raw):
        return min((kill - self.handed[raw] for kill in self.kills if kill >= self.handed[raw]), default=float("inf"))

    def lost(self, readings, crash_window_s):
        """Those with no excuse."""
        missing = self.missing(readings) - self.in_damaged_files
        return {raw for raw in missing if self.before_a_kill_s(raw) > crash_window_s}

    def altered(self, readings):
        def is_true(reading):
            raw = reading["raw"]
            numbers = (reading.get("counter"), reading.get("values"))
            return raw in self.handed and numbers == (int(raw[4:8], 16), {"ch4_percent": int(raw[8:], 16) / 100})

        return [reading for reading in readings if not is_true(reading)]

    def mistimed(self, readings):
        return [
            reading
            for reading in readings
            if not reading.get("time_uncertain")
            and abs(datetime.fromisoformat(reading["time"]).timestamp() - self.handed[reading["raw"]])
            > TIME_TOLERANCE_S
        ]

    def renamed(self, readings):
        """Packets that came under more than one id, and ids that came with more than one packet."""
        partners = defaultdict(set)
        for reading in readings:
            partners[reading["raw"]].add(reading["id"])
            partners[reading["id"]].add(reading["raw"])
        return [key for key, others in partners.items() if len(others) > 1]

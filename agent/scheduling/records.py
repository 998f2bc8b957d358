"""A sender as plain JSON data, for snapshots and neighbours alike. Times are relative, so no two clocks need agree."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

from .copies import Copies
from .periods import SHORTEST_S
from .rhythm import Rhythm
from .track import Track

LONGEST_NAME = 256
LONGEST_S = 1e9


@dataclass(frozen=True)
class SenderRecord:
    sender: str
    mode: str
    priority: float
    airtime_s: float
    interval_s: float
    readings: int
    surprises: int
    last_heard: float
    copies: Copies
    rhythm: Rhythm | None


def write_sender(track: Track, now: float) -> dict[str, Any]:
    record: dict[str, Any] = {
        "sender": track.sender,
        "mode": track.traffic.mode.name,
        "priority": track.priority,
        "airtime_s": round(track.airtime_s, 4),
        "interval_s": round(track.interval_s, 2),
        "readings": track.readings,
        "surprises": track.surprises,
        "heard_ago_s": round(max(now - track.last_heard, 0.0), 3),
    }
    if track.copies.dependable:
        record["copies"] = {"gap_s": round(track.copies.gap_s, 4), "span_s": round(track.copies.span_s, 4)}
    if rhythm := track.settled or track.remembered:
        record["rhythm"] = {
            "ago_s": round(now - rhythm.anchor, 4),
            "period_s": round(rhythm.period_s, 6),
            "jitter_s": round(rhythm.jitter_s, 4),
            "period_variance": round(rhythm.period_variance, 6),
            "wander": round(rhythm.wander, 2),
            "hits": rhythm.hits,
            "delivery": round(max(rhythm.delivery, 0.01), 2),
            "attended": round(min(rhythm.attended * rhythm.weight, 1.0), 2) if track.settled else 0.0,
            "counter_step": rhythm.counter_step,
        }
    return record


def read_sender(data: object, then: float, clock_error_s: float) -> SenderRecord:
    """`then` is when the record was written, on our clock, give or take `clock_error_s`."""
    record = mapping(data, "a sender")
    copies = Copies()
    if "copies" in record:
        part = mapping(record["copies"], "copies")
        copies = Copies(number(part, "gap_s", 1e-4, 60.0), number(part, "span_s", 0.0), 2.0, 2.0)
    rhythm = None
    if "rhythm" in record:
        part = mapping(record["rhythm"], "rhythm")
        rhythm = Rhythm(
            weight=1.0,
            anchor=then - number(part, "ago_s", -60.0),
            period_s=number(part, "period_s", SHORTEST_S / 4),
            jitter_s=number(part, "jitter_s", 1e-3),
            period_variance=number(part, "period_variance", 0.0),
            wander=number(part, "wander", 0.0, 1.0),
            hits=int(number(part, "hits", 1)),
            tried=4.0,
            delivered=4.0 * number(part, "delivery", 0.01, 1.0),
            attended=number(part, "attended", 0.0, 1.0),
            counter_step=int(number(part, "counter_step", 0)),
        )
        rhythm.phase_variance += (clock_error_s / rhythm.jitter_s) ** 2
        rhythm.covariance = 0.5 * sqrt(0.5 * rhythm.period_variance)
    return SenderRecord(
        sender=name(record.get("sender"), "sender"),
        mode=name(record.get("mode"), "mode"),
        priority=number(record, "priority", 0.0),
        airtime_s=number(record, "airtime_s", 0.0, 60.0),
        interval_s=number(record, "interval_s", 0.01),
        readings=int(number(record, "readings", 1, 1e15)),
        surprises=int(number(record, "surprises", 0, 1e15)),
        last_heard=then - number(record, "heard_ago_s", 0.0),
        copies=copies,
        rhythm=rhythm,
    )


def versioned(data: object, what: str, version: int) -> dict[str, Any]:
    record = mapping(data, what)
    if record.get("version") != version:
        raise ValueError(f"{what} is not of version {version}")
    return record


def mapping(data: object, what: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise ValueError(f"{what} must be an object")
    return data


def items(record: dict[str, Any], key: str, most: int) -> list[Any]:
    value = record.get(key)
    if not isinstance(value, list) or len(value) > most:
        raise ValueError(f"{key} must be a list of at most {most} items")
    return value


def name(value: object, what: str) -> str:
    if not isinstance(value, str) or len(value) > LONGEST_NAME:
        raise ValueError(f"{what} must be text of at most {LONGEST_NAME} characters")
    return value


def number(record: dict[str, Any], key: str, least: float, most: float = LONGEST_S) -> float:
    value = record.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise ValueError(f"{key} must be a number from {least:g} to {most:g}")
    return float(value)

"""A reading on its way to the broker, and the topics it travels on."""

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode
_PLAIN_LEVEL = re.compile(r"[\w .:~-]*", re.ASCII)


@dataclass(slots=True)
class Reading:
    sensor: str
    time_ms: int
    priority: float
    #: The JSON object that is published.
    body: bytes
    #: Monotonic time. It means nothing once the reading has been to the disk.
    heard_at: float = 0.0


def to_json(fields: Any) -> bytes:
    return _encode(fields).encode()


def marked_late(body: bytes) -> bytes:
    return body[:-1] + b',"late":true}'


def restamped(reading: Reading, shift_ms: int, uncertain: bool) -> Reading:
    time_ms = reading.time_ms + shift_ms
    fields = json.loads(reading.body) | {"time": iso_time(time_ms), "time_uncertain": True}
    if not uncertain:
        del fields["time_uncertain"]
    return replace(reading, time_ms=time_ms, body=to_json(fields))


def iso_time(time_ms: int) -> str:
    seconds, milliseconds = divmod(time_ms, 1000)
    return f"{_iso_seconds(seconds)}.{milliseconds:03d}Z"


@lru_cache(maxsize=1)
def _iso_seconds(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def topic_level(name: str) -> str:
    """Percent-encode whatever would split a topic, act as a wildcard or make a broker hang up."""
    if _PLAIN_LEVEL.fullmatch(name):
        return name
    return "".join(
        char if char.isprintable() and char not in "/+#%" else quote(char, safe="", errors="surrogatepass")
        for char in name
    )


def topic(gateway: str, *levels: str) -> str:
    return "/".join(("modegate", gateway, *levels))

"""Tells a new reading from another copy of one already heard."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field

from ...drivers.packet import Packet

MAX_SENDERS = 20_000
REMEMBERED = 8
#: No copy comes this long after its reading, so passers-by need not be kept.
REMEMBERED_S = 86_400.0
#: A reader that is mostly off cannot tell that a tag stayed. After this long unseen, it is a new visit.
LONGEST_UNSEEN_S = 60.0


@dataclass(slots=True)
class _Recent:
    heard_at: float
    counted: tuple[int, ...] = ()
    #: For each kind of content, the last uncounted bytes and when their window began.
    uncounted: dict[str, tuple[bytes, float, float]] = field(default_factory=dict)


class RepeatFilter:
    def __init__(self, drops: Counter[str]) -> None:
        self._senders: OrderedDict[str, _Recent] = OrderedDict()
        self._drops = drops

    def is_counted_repeat(self, sender: str, counter: int, packet: Packet) -> bool:
        recent = self._recent(sender, packet.at)
        mark = hash((counter, packet.content, packet.data))
        if mark in recent.counted:
            return True
        recent.counted = (mark, *recent.counted[: REMEMBERED - 1])
        return False

    def is_retry(self, sender: str, packet: Packet, window_s: float) -> bool:
        """Only the latest bytes count: a door that opens, closes and opens again gave three readings."""
        uncounted = self._recent(sender, packet.at).uncounted
        last = uncounted.get(packet.content)
        if last and last[0] == packet.data and packet.at - last[1] < window_s:
            return True
        if not last and len(uncounted) >= REMEMBERED:
            del uncounted[next(iter(uncounted))]
        uncounted[packet.content] = (packet.data, packet.at, 0.0)
        return False

    def is_same_visit(self, sender: str, packet: Packet, window_s: float, listened_s: float, due_s: float) -> bool:
        """A visit ends when the reader has listened for a whole window without seeing the tag."""
        uncounted = self._recent(sender, packet.at).uncounted
        last = uncounted.get("")
        uncounted[""] = (packet.data, packet.at, listened_s)
        return (
            last is not None
            and last[0] == packet.data
            and listened_s - last[2] < window_s
            and packet.at - last[1] < min(due_s, max(window_s, LONGEST_UNSEEN_S))
        )

    def _recent(self, sender: str, now: float) -> _Recent:
        senders = self._senders
        if recent := senders.get(sender):
            senders.move_to_end(sender)
            recent.heard_at = now
            return recent
        while senders and now - next(iter(senders.values())).heard_at > REMEMBERED_S:
            senders.popitem(last=False)
        if len(senders) >= MAX_SENDERS:
            senders.popitem(last=False)
            self._drops["sender_forgotten"] += 1
        recent = senders[sender] = _Recent(now)
        return recent

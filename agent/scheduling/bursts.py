"""How a random sender's rate depends on the time since it last spoke: bursts raise it, and pauses lower it."""

from bisect import bisect_right

from .listening import ListeningLog

#: The ends of the ranges of that time. After the last, the sender is at its long-run rate.
EDGES_S = (1.2, 3.5, 12.0, 45.0, 180.0)
#: A mode starts from this many readings at the long-run rate, and a sender from this many at its mode's.
POOL_PRIOR, SENDER_PRIOR = 2.0, 4.0


class Bursts:
    __slots__ = ("heard", "promised")

    def __init__(self) -> None:
        #: By range: readings heard, and readings that the long-run rate promised while we listened.
        self.heard = [0.0] * (len(EDGES_S) + 1)
        self.promised = [0.0] * (len(EDGES_S) + 1)

    def learn(
        self, pool: "Bursts", log: ListeningLog, earlier: float, later: float, interval_s: float, weight: float
    ) -> None:
        """Takes in one gap, for its sender and, with this weight, for the pool of its mode."""
        last = bisect_right(EDGES_S, later - earlier)
        before_s = log.total_at(earlier)
        for index in range(last + 1):
            total_s = log.total_at(earlier + EDGES_S[index] if index < last else later)
            promised = (total_s - before_s) / interval_s
            before_s = total_s
            for bursts, part in ((self, 1.0), (pool, weight)):
                kept = 1.0 - 0.005 * part
                bursts.promised[index] = kept * bursts.promised[index] + part * promised
                bursts.heard[index] = kept * bursts.heard[index] + part * (index == last)

    def factor(self, pool: "Bursts", silence_s: float) -> tuple[float, float]:
        """The rate as a multiple of the long-run rate, and the silence up to which that holds."""
        index = bisect_right(EDGES_S, silence_s)
        usual = (pool.heard[index] + POOL_PRIOR) / (pool.promised[index] + POOL_PRIOR)
        factor = (self.heard[index] + SENDER_PRIOR) / (self.promised[index] + SENDER_PRIOR / usual)
        return factor, EDGES_S[index] if index < len(EDGES_S) else float("inf")

"""What training needs of the world that it learns in."""

from typing import Protocol

from ..scheduling.network_policy import Network
from .experience import Experience


class Environment(Protocol):
    """Each worker process gets a copy. A task is a kind of traffic, and a number picks one of its endless sites."""

    def play(self, task: str, number: int, network: Network) -> Experience:
        """Schedule a training site with `network`, and say what came of every row that it scored."""

    def coverage(self, task: str, number: int, network: Network | None) -> float:
        """Schedule a validation site, which `play` never uses. Without a network, the tracker decides alone."""

"""What a feature of the daemon may use. A feature is an `async def` that takes this, and restarts at each reload."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ..service.control_server import Handler
from ..service.mqtt_connection import Message
from ..service.mqtt_session import Session
from .config import Config
from .director import Director
from .intake import Heard
from .outbox import Outbox
from .reading import topic

T = TypeVar("T")


@dataclass
class Context:
    config: Config
    #: Random, and new at each start.
    token: str
    director: Director
    outbox: Outbox
    drops: Counter[str]
    status: Callable[[], dict[str, Any]]
    #: `None` if the YAML names no broker.
    session: Session | None = None
    #: Called with every packet but those of passers-by, after the outbox has it. This is the hot path.
    observers: list[Callable[[Heard], None]] = field(default_factory=list)
    #: Called when the health of a radio, the disk or the broker changes.
    health_watchers: list[Callable[[], None]] = field(default_factory=list)
    #: Each adds its keys to the status.
    status_parts: list[Callable[[], dict[str, Any]]] = field(default_factory=list)
    commands: dict[str, Handler] = field(default_factory=dict)

    _shared: dict[object, object] = field(default_factory=dict)

    def shared(self, kind: Callable[["Context"], T]) -> T:
        """The one `kind(context)` of this daemon: for what features have in common, or keep across a reload."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        return cast(T, self._shared[kind])

    def topic(self, *levels: str) -> str:
        return topic(self.config.name, *levels)

    def notify(self, message: Message) -> None:
        if self.session:
            self.session.notify(message)

    def observing(self, observer: Callable[[Heard], None]) -> AbstractContextManager[None]:
        return joined(self.observers, observer)

    @contextmanager
    def subscribed(
        self, topic_filter: str, handler: Callable[[Message], None], *, retain_as_published: bool = False
    ) -> Iterator[None]:
        session = self.session
        assert session
        session.subscribe(topic_filter, handler, retain_as_published=retain_as_published)
        try:
            yield
        finally:
            session.unsubscribe(topic_filter)


Feature = Callable[[Context], Awaitable[None]]


@contextmanager
def joined(members: list[T], member: T) -> Iterator[None]:
    members.append(member)
    try:
        yield
    finally:
        members.remove(member)

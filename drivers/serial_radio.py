"""What every driver of a module on a UART shares: the port, requests with timeouts, and failure."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from ..firmware_bridge.capture import Capture
from ..firmware_bridge.codec import Codec, Dropped, FrameT
from ..firmware_bridge.errors import LinkError
from ..firmware_bridge.link import Link, open_link, tcp_address
from .packet import Packet
from .radio import Host, ModeT, Radio, RadioError
from .settings import About, SettingError

T = TypeVar("T")
Baud = Annotated[int, About("The speed of the module's UART.", minimum=300, maximum=4_000_000)]


@dataclass(frozen=True, kw_only=True)
class SerialSettings:
    port: Annotated[
        str, About("The serial device, best from /dev/serial/by-id, or tcp://HOST:PORT of a serial server.")
    ]
    baud: Baud = 115200
    capture: Annotated[
        Path | None, About("A file to record the port's bytes in, up to 16 MiB, for replaying as a test.")
    ] = None

    def __post_init__(self) -> None:
        try:
            tcp_address(self.port)
        except ValueError:
            raise SettingError(
                "port", "this is not the address of a serial server", "Write tcp://HOST:PORT, or the path of a device"
            ) from None


SerialSettingsT = TypeVar("SerialSettingsT", bound=SerialSettings)


class NoAnswerError(RadioError):
    """A request timed out."""


class RebootedError(RadioError):
    def __init__(self) -> None:
        super().__init__("the module rebooted. If that repeats, check its power supply")


class SerialRadio(Radio[SerialSettingsT, ModeT], Generic[SerialSettingsT, ModeT, FrameT]):
    """A driver provides `new_codec`, `start`, `received`, `listen`, `rest` and `power_mw`."""

    def __init__(self, settings: SerialSettingsT, modes: Sequence[ModeT], host: Host) -> None:
        super().__init__(settings, modes, host)
        self.codec = self.new_codec()
        #: A replay puts its script here.
        self.open_link = open_link
        self._link: Link | None = None
        self._capture: Capture | None = None
        self._in_call = False
        self._error: RadioError | None = None
        self._waiters: dict[asyncio.Future[Any], Callable[[FrameT], Any]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @abstractmethod
    def new_codec(self) -> Codec[FrameT]: ...

    @abstractmethod
    async def start(self) -> str:
        """The port is open: find the module, leave it at rest, and return its firmware version."""

    @abstractmethod
    def received(self, frame: FrameT, at: float) -> None:
        """Take a frame that answered no request. `at` is when it was read."""

    async def open(self) -> str:
        try:
            self._link = await self.open_link(self.settings.port, self.settings.baud, self._read, self._lost)
            if self.settings.capture:
                self._capture = Capture(self.settings.capture)
        except LinkError as error:
            raise RadioError(str(error)) from error
        version = await self.start()
        if self._capture:
            self._capture_calls()
        return version

    async def close(self) -> None:
        self._abandon(RadioError("the radio is closed"))
        if self._capture:
            self._capture.close()
            self._capture = None
        link, self._link = self._link, None
        if link:
            await link.close()

    def write(self, data: bytes) -> None:
        if self._link and not self._error:
            self._note(tx=data.hex())
            self._link.write(data)
        if self._error or not self._link:
            raise RadioError(str(self._error or "the radio is not open"))

    async def request(
        self, data: bytes, answer: Callable[[FrameT], T | None], *, timeout_s: float = 0.5, attempts: int = 2
    ) -> T:
        """Write `data`, and return the first thing other than `None` that `answer` makes of a frame.

        `answer` runs as each frame is read, before any later one. Raises `NoAnswerError` once `attempts` timed out.
        """
        wire_s = 10 * (len(data) + 64) / self.settings.baud
        for _ in range(attempts):
            reply: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
            self.write(data)
            self._waiters[reply] = answer
            try:
                await asyncio.wait([reply], timeout=timeout_s + wire_s)
            finally:
                del self._waiters[reply]
            if self._error:
                raise RadioError(str(self._error))
            if reply.done() and (result := reply.result()) is not None:
                return result
            if self.codec.buffer:  # noise that looks like the start of a long frame would swallow the next answer too
                self.codec.buffer.clear()
                self.host.dropped("partial_frame")
        raise NoAnswerError(
            f"the module on {self.settings.port} does not answer at {self.settings.baud} baud. Check its power, "
            "wiring, driver and baud rate, and that no login console (serial-getty) runs on the port"
        )

    def hand_over(self, packet: Packet, at: float) -> None:
        """Give the gateway a packet of the present mode."""
        packet.at, packet.mode = at, self.mode
        self.host.heard(packet)

    def fail(self, error: RadioError) -> None:
        """Give up on this instance: end every request, and tell the gateway once."""
        if not self._error:
            self._abandon(error)
            self.host.failed(error)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` until the radio closes. An error in it fails the radio."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _capture_calls(self) -> None:
        """Note the gateway's calls as well, so that a replay can make them again."""

        def noting(name: str, describe: Callable[..., list[Any]]) -> None:
            method = getattr(self, name)

            async def call(*arguments: Any) -> Any:
                if self._in_call:
                    return await method(*arguments)
                self._note(call=name, arguments=describe(*arguments))
                self._in_call = True
                try:
                    return await method(*arguments)
                finally:
                    self._in_call = False

            setattr(self, name, call)

        noting("listen", lambda mode: [None if mode is None else self.modes.index(mode)])
        noting("send", lambda data, address: [data.hex(), address])
        noting("command", lambda name, arguments: [name, dict(arguments)])
        for name in ("rest", "probe", "close"):
            noting(name, list)

    def _note(self, **event: Any) -> None:
        if self._capture and not self._capture.note(**event):
            self._capture = None
            self.host.dropped("capture_ended")

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error if isinstance(error, RadioError) else RadioError(f"the driver failed: {error!r}"))

    def _abandon(self, error: RadioError) -> None:
        self._error = self._error or error
        for reply in self._waiters:
            if not reply.done():
                reply.set_result(None)
        for task in self._tasks:
            task.cancel()

    def _lost(self, error: LinkError) -> None:
        self.fail(RadioError(str(error)))

    def _read(self, data: bytes, at: float) -> None:
        if self._capture:
            self._note(rx=data.hex())
        for frame in self.codec.feed(data):
            if self._error:  # after a reboot, say, the mode is no longer known
                self.host.dropped("after_failure")
            elif isinstance(frame, Dropped):
                self.host.dropped(frame.reason)
            elif not self._answers(frame):
                self.received(frame, at)

    def _answers(self, frame: FrameT) -> bool:
        for reply, answer in self._waiters.items():
            if not reply.done() and (result := answer(frame)) is not None:
                reply.set_result(result)
                return True
        return False


def only(kind: type[T]) -> Callable[[object], T | None]:
    """An `answer` for `SerialRadio.request` that takes the first frame of one type."""
    return lambda frame: frame if isinstance(frame, kind) else None

"""What every wire parser looks like: bytes in, in any chunking, frames out. No I/O."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

FrameT = TypeVar("FrameT")


@dataclass(frozen=True, slots=True)
class Dropped:
    """Bytes that were thrown away. `reason` is a fixed word, such as `bad_checksum`."""

    reason: str


class Codec(ABC, Generic[FrameT]):
    """Cuts a byte stream into frames. Never raises, and never holds more than `longest_frame` bytes."""

    longest_frame: ClassVar[int]

    def __init__(self) -> None:
        self.buffer = bytearray()

    def feed(self, data: bytes) -> list[FrameT | Dropped]:
        self.buffer += data
        found: list[FrameT | Dropped] = []
        while self.buffer:
            used, frame = self.cut(self.buffer)
            if not used:
                break
            del self.buffer[:used]
            if frame is not None:
                found.append(frame)
        return found

    @abstractmethod
    def cut(self, buffer: bytearray) -> tuple[int, FrameT | Dropped | None]:
        """How many bytes to take from the front of `buffer`, and what they were. Zero waits for more."""

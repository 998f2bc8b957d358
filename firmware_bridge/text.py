"""Framing for firmware that speaks in lines of text."""

from abc import abstractmethod

from .codec import Codec, Dropped, FrameT


class LineCodec(Codec[FrameT]):
    """Hands each line that is not empty to `parse`, without its ending."""

    longest_frame = 600

    def cut(self, buffer: bytearray) -> tuple[int, FrameT | Dropped | None]:
        end = buffer.find(b"\n", 0, self.longest_frame)
        if end < 0:
            return (self.longest_frame, Dropped("long_line")) if len(buffer) >= self.longest_frame else (0, None)
        line = buffer[:end].decode("ascii", "replace").strip()
        return end + 1, self.parse(line) if line else None

    @abstractmethod
    def parse(self, line: str) -> FrameT | Dropped | None: ...

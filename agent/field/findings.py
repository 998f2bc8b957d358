"""What `modegate doctor` has to say about one thing."""

from dataclasses import dataclass
from typing import Literal

from ..service.text import printable


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    subject: str
    cause: str
    cure: str = ""

    def __str__(self) -> str:
        line = printable(f"{self.level:<6} {self.subject}: {self.cause.rstrip('.')}.")
        return f"{line}\n       {printable(self.cure.rstrip('.'))}." if self.cure else line


def ok(subject: str, text: str) -> Finding:
    return Finding("ok", subject, text)


def note(subject: str, cause: str, cure: str = "") -> Finding:
    return Finding("note", subject, cause, cure)


def fault(subject: str, cause: str, cure: str) -> Finding:
    return Finding("FAULT", subject, cause, cure)


def fault_from(subject: str, message: str, cure: str = "See the gateway's log: `journalctl -u modegate`") -> Finding:
    """For an error that gives its cause and then, in a new sentence, perhaps its cure."""
    cause, _, own_cure = message.partition(". ")
    return fault(subject, cause, own_cure or cure)

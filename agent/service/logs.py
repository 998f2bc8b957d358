"""One line a message, in which text from the air cannot forge another line or reach the terminal as an escape."""

import logging
import os

from .text import printable

_JOURNAL_PRIORITY = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        if "JOURNAL_STREAM" in os.environ:  # the journal has its own time, and reads the level from a prefix
            return f"<{_JOURNAL_PRIORITY.get(record.levelno, 2)}>{printable(record.message)}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:<7} {printable(record.message)}"


def start_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("modegate").setLevel(logging.DEBUG if verbose else logging.INFO)

"""What the daemon and its trainer tell each other."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...learning.history import Episode

if TYPE_CHECKING:
    from ...learning.gate import Verdict


class Situation(NamedTuple):
    state_dir: Path
    #: The folders of the model that the gateway started from, and of the one that it runs.
    base: Path
    running: Path
    #: What has been labelled but is not stored yet.
    episode: Episode


class Outcome(NamedTuple):
    verdict: Verdict
    #: Of the exported model, if it was accepted.
    digest: str = ""

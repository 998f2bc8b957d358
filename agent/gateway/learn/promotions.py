"""Which learned model runs, and which one a rollback returns to. It outlives a restart, but not its base model."""

import logging
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ....models.seal import DIGEST_BYTES
from ...learning.probation import Count, Probation
from ...service.files import read_state, write_state

log = logging.getLogger(__name__)

VERSION = 1
MODELS = "models"
SET_ASIDE = "set-aside"
STATE = "promotions.json"
MOST_REFUSED = 16


class Learned(NamedTuple):
    name: str
    digest: str


def digest_of(content: bytes) -> str:
    """The start of the hash in an int8 file's seal, which also covers the layout of its state vectors."""
    return content[-DIGEST_BYTES:].hex()[:16]


def model_folder(folder: Path, digest: str) -> Path:
    return folder / MODELS / digest


@dataclass
class Promotions:
    #: The digest of the model that all of this was learned on. For the next two, `None` stands for that model.
    base: str
    running: Learned | None = None
    trusted: Learned | None = None
    probation: Probation | None = None
    #: Models that were rolled back, and are not tried again.
    refused: list[str] = field(default_factory=list)
    #: Episodes to let pass before the gateway tries another model.
    pause: int = 0

    def roll_back(self) -> None:
        if self.running:
            self.refused = [*self.refused, self.running.digest][-MOST_REFUSED:]
        self.running = self.trusted = None if self.running == self.trusted else self.trusted
        self.probation = None

    def save(self, folder: Path) -> None:
        """Also removes the models that are no longer needed."""
        (folder / MODELS).mkdir(parents=True, exist_ok=True)
        write_state(folder / MODELS / STATE, VERSION, asdict(self))
        needed = {learned.digest for learned in (self.running, self.trusted) if learned}
        for path in (folder / MODELS).iterdir():
            if path.is_dir() and path.name not in needed:
                shutil.rmtree(path)

    @classmethod
    def load(cls, folder: Path, base: str) -> "Promotions":
        if state := read_state(folder / MODELS / STATE, VERSION):
            try:
                if state["base"] == base:
                    return _parsed(state)
                shutil.rmtree(folder / SET_ASIDE, ignore_errors=True)
                (folder / MODELS).rename(folder / SET_ASIDE)
                log.warning("what was learned on another model is set aside in %s", folder / SET_ASIDE)
            except (OSError, AttributeError, KeyError, TypeError, ValueError) as error:
                log.warning("%s is not usable (%s); starting without it", folder / MODELS, type(error).__name__)
        return cls(base)


def _parsed(state: dict[str, Any]) -> Promotions:
    running, trusted = (Learned(*map(str, state[key])) if state[key] else None for key in ("running", "trusted"))
    probation = None
    if stored := state["probation"]:
        before, after = (
            {name: Count(*map(float, it)) for name, it in stored[key].items()} for key in ("before", "after")
        )
        probation = Probation(before, after, int(stored["checks"]))
    return Promotions(state["base"], running, trusted, probation, list(state["refused"]), int(state["pause"]))

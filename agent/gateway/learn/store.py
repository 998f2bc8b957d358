"""A gateway's history on disk: a file an episode, and one of exemplars."""

import io
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....models.files import replace_file
from ...learning.history import EPISODE_S, MOST_EPISODES, NO_ROWS, ROW, Episode, History, merged
from ...scheduling.state_vectors import LAYOUT

log = logging.getLogger(__name__)

FOLDER = "learning"
FORMAT = 1
EXEMPLARS = "exemplars.npz"


class HistoryStore:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / FOLDER

    def add(self, episode: Episode) -> None:
        """A short episode is topped up, so that restarts and reloads push no history out."""
        paths = self._episode_paths()
        number = int(paths[-1].stem[-8:]) + 1 if paths else 0
        if paths and (last := _episode(paths[-1])) and last.duration_s < EPISODE_S / 2:
            episode, number = merged(last, episode, np.random.default_rng()), number - 1
        _write(self.folder / f"episode-{number:08}.npz", {"rows": episode.rows, "duration_s": episode.duration_s})
        # The trainer turns old episodes into exemplars. This is the bound even if it never runs.
        for path in paths[: -2 * MOST_EPISODES]:
            path.unlink()

    def load(self) -> History:
        episodes = filter(None, map(_episode, self._episode_paths()[-MOST_EPISODES:]))
        stored = _read(self.folder / EXEMPLARS)
        return History(tuple(episodes), stored["states"] if stored else NO_ROWS["state"])

    def oldest_surplus(self) -> tuple[Path, NDArray[np.int8]] | None:
        """An episode that is no longer loaded, and its state vectors."""
        for path in self._episode_paths()[:-MOST_EPISODES]:
            episode = _episode(path)
            return path, (episode.rows if episode else NO_ROWS)["state"]
        return None

    def keep_exemplars(self, states: NDArray[np.int8], in_place_of: Path) -> None:
        _write(self.folder / EXEMPLARS, {"states": states})
        in_place_of.unlink(missing_ok=True)

    def _episode_paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"episode-{'[0-9]' * 8}.npz"))


def _episode(path: Path) -> Episode | None:
    stored = _read(path)
    return Episode(stored["rows"], float(stored["duration_s"])) if stored and stored["rows"].dtype == ROW else None


def _write(path: Path, arrays: Mapping[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, versions=[FORMAT, LAYOUT], **arrays)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content.getvalue())


def _read(path: Path) -> dict[str, Any] | None:
    """`None` if it is missing, damaged, or holds another release's state vectors."""
    try:
        stored = dict(np.load(io.BytesIO(path.read_bytes())))
        return stored if stored["versions"].tolist() == [FORMAT, LAYOUT] else None
    except FileNotFoundError:
        return None
    except Exception as error:  # zipfile, zlib and numpy each have their own words for a damaged file
        log.warning("%s cannot be read (%s); learning without it", path, type(error).__name__)
        return None

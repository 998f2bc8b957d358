"""A course's progress as one safetensors file, so that an interrupted run goes on where it stopped."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ...models.errors import ModelError
from ...models.files import replace_file
from ...models.weights import decode_weights, encode_weights
from ..scheduling.state_vectors import LAYOUT
from .course import Point, Progress
from .experience import Experience

FORMAT = 1
NETWORKS = ("finished", "latest", "best")
COUNTS = ("best_coverage", "bar", "stage", "step", "played")


def save_progress(progress: Progress, path: Path, course: str) -> None:
    """`course` identifies the stages and the data, so that no other run takes this progress for its own."""
    about = {
        "course": [FORMAT, LAYOUT, course],
        "exemplars": progress.memory.exemplars,
        "curve": progress.curve,
        **{name: getattr(progress, name) for name in COUNTS},
    }
    networks = {name: encode_weights(network, LAYOUT) for name in NETWORKS if (network := getattr(progress, name))}
    blobs = {"about": json.dumps(about).encode(), **networks}
    tensors = {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()}
    replace_file(path, safetensors.numpy.save({**tensors, **progress.memory.rows._asdict()}))


def restore_progress(progress: Progress, path: Path, course: str) -> None:
    """Bring a course that has not begun up to the checkpoint."""
    way_out = "Delete it to start afresh, or choose another folder."
    try:
        tensors = safetensors.numpy.load_file(path)
        about = json.loads(tensors["about"].tobytes())
        if about["course"] != [FORMAT, LAYOUT, course]:
            raise ModelError(f"{path}: left by a run with other traces, settings or release. {way_out}")
        progress.memory.add(Experience(*(tensors[name] for name in Experience._fields)))
        progress.memory.exemplars = about["exemplars"]
        progress.curve = [Point(*point) for point in about["curve"]]
        for name in COUNTS:
            setattr(progress, name, about[name])
        for name in NETWORKS:
            if name in tensors:
                setattr(progress, name, decode_weights(tensors[name].tobytes(), path, LAYOUT))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: not a whole checkpoint. {way_out}") from error

"""Reading and replacing model files."""

import os
from pathlib import Path

from .errors import ModelError

#: The names inside a model's folder. The shipped model's folder is this package.
INT8_NAME = "policy.tflite"
WEIGHTS_NAME = "policy.safetensors"
EXEMPLARS_NAME = "exemplars.safetensors"
SHIPPED = Path(__file__).parent

MAX_BYTES = 4 << 20
RETRAIN = "Copy it again, or make a new one with `modegate train`."


def read_model_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Name the folder that `modegate train --out` wrote.") from error
    if len(content) > MAX_BYTES:
        raise ModelError(f"{path}: over {MAX_BYTES >> 20} MiB, so not a modegate model. {RETRAIN}")
    return content


def check_layout(path: Path, found: int, wanted: int) -> None:
    if found != wanted:
        raise ModelError(
            f"{path}: trained on state vectors of version {found}, but this release makes version {wanted}. "
            "Make a new one with `modegate train`."
        )


def replace_file(path: Path, content: bytes) -> None:
    """A reader, even after a power cut, sees the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)

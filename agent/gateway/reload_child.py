"""The child process of a reload. It writes the `Config`, or what is wrong with the file, as a pickle."""

import pickle
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..service.errors import UserError
from .config import Config, load_config


def _read(path: Path) -> Config | UserError:
    try:
        with redirect_stdout(sys.stderr):  # a plugin may print
            return load_config(path)
    except UserError as error:
        return error


if __name__ == "__main__":
    pickle.dump(_read(Path(sys.argv[1])), sys.stdout.buffer)

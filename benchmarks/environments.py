"""Virtual environments for peers, whose libraries must not mix with ours."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
ENVIRONMENTS = ROOT / "build" / f"environments-{sys.implementation.cache_tag}"
FLOWER_PYTHON = ENVIRONMENTS / "flower/bin/python"


def install(name, *requirements):
    folder = ENVIRONMENTS / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    print(f"Installing {name} into {folder.relative_to(ROOT)}", flush=True)
    subprocess.run([folder / "bin" / "pip", "install", "-qq", *requirements], check=True)


def install_flower():
    install("flower", f"{ROOT}[flower]")

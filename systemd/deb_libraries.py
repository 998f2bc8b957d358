"""Fetches the libraries that a .deb carries, for any architecture, and keeps them for the next build."""

import compileall
import hashlib
import json
import os
import py_compile
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

#: Debian's names for the architectures, and the wheels' names.
MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "armhf": "armv7l"}
INSTALLED = Path("/usr/lib/modegate")

#: 32-bit ARM has no wheel of these, so Debian's builds serve.
ARMHF_FROM_DEBIAN = {"numpy": "python3-numpy", "pyyaml": "python3-yaml", "cffi": "python3-cffi"}
#: gpiod has neither a wheel nor a recent package there. pycparser comes with python3-cffi.
_ARMHF_LEFT_OUT = {"gpiod", "pycparser"}
#: Later releases need a newer cffi than Bookworm's.
_ARMHF_CRYPTOGRAPHY = "cryptography>=42,<46"


def libraries(requirements: list[str], architecture: str, glibc_minor: int, cache: Path) -> Path:
    """A folder of byte-compiled libraries for the Python that runs this."""
    recipe = hashlib.sha256(Path(__file__).read_bytes() + json.dumps(requirements).encode()).hexdigest()[:8]
    folder = cache / f"{sys.implementation.cache_tag}-{architecture}-{recipe}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, "libraries")
            if architecture == "armhf":
                _install_armhf(requirements, glibc_minor, draft)
            else:
                pip_install(draft, *_wheels_for(architecture, glibc_minor), *requirements)
            for unused in [draft / "bin", *draft.glob("numpy/**/tests")]:
                shutil.rmtree(unused)
            byte_compile(draft)
            draft.rename(folder)
    return folder


def pip_install(target: Path, *arguments: str | Path) -> None:
    options = ["--quiet", "--no-compile", "--no-warn-conflicts", "--root-user-action=ignore", "--target", str(target)]
    # dbus-fast is the one library that is ever built here, and with this it has no compiled part.
    environment = os.environ | {"SKIP_CYTHON": "1"}
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *arguments], check=True, env=environment)


def byte_compile(folder: Path) -> None:
    """The service may not write beside its code, so it would otherwise compile at every start."""
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH  # copying a board's image may change every file's time
    if not compileall.compile_dir(folder, ddir=INSTALLED, quiet=1, invalidation_mode=unchecked):
        raise SystemExit(f"{folder} holds a file that does not compile")


def _wheels_for(architecture: str, glibc_minor: int) -> list[str]:
    standards = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(glibc_minor, 4, -1))]
    return ["--only-binary=:all:", *(f"--platform={standard}_{MACHINES[architecture]}" for standard in standards)]


def _install_armhf(requirements: list[str], glibc_minor: int, target: Path) -> None:
    """pip cannot resolve where wheels are missing, so it resolves for arm64 and the exceptions follow."""
    report = target.with_name("report.json")
    wanted = [*requirements, _ARMHF_CRYPTOGRAPHY]
    pip_install(target, "--dry-run", "--report", report, *_wheels_for("arm64", glibc_minor), *wanted)
    pins = dict(_pins(item["metadata"] for item in json.loads(report.read_bytes())["install"]))
    pip_install(target, "--no-deps", "--no-binary=dbus-fast", "--no-cache-dir", pins.pop("dbus-fast"))
    wheels = [pin for name, pin in pins.items() if name not in {*ARMHF_FROM_DEBIAN, *_ARMHF_LEFT_OUT}]
    pip_install(target, "--no-deps", *_wheels_for("armhf", glibc_minor), *wheels)


def _pins(chosen: Iterable[dict[str, str]]) -> Iterable[tuple[str, str]]:
    for metadata in chosen:
        name = metadata["name"].lower().replace("_", "-")
        yield name, f"{name}=={metadata['version']}"

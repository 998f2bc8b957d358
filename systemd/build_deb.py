"""Builds Debian packages that carry their libraries, for the Debian release whose Python runs this."""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from modegate import __version__
from modegate.systemd.deb_libraries import ARMHF_FROM_DEBIAN, INSTALLED, byte_compile, libraries, pip_install


class Release(NamedTuple):
    number: int
    codename: str
    glibc_minor: int
    architectures: tuple[str, ...]


#: By Python version. No TFLite runtime has a wheel for 32-bit Debian 13.
RELEASES = {
    "3.11": Release(12, "bookworm", 36, ("arm64", "amd64", "armhf")),
    "3.13": Release(13, "trixie", 41, ("arm64", "amd64")),
}
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
#: The virtual environment that the commands run in. It holds only plugins, and a pointer to INSTALLED.
PLUGINS = Path("opt/modegate")

#: Where each folder's files come from in the checkout.
FILES = {
    "DEBIAN": "systemd/debian/p*",
    "usr/bin": "systemd/debian/modegate*",
    "lib/systemd/system": "systemd/*.service",
    "lib/udev/rules.d": "systemd/*.rules",
    "usr/share/modegate": "systemd/mosquitto.conf docs/*.schema.json",
    "usr/share/modegate/examples": "systemd/examples/*.yaml",
    "usr/share/doc/modegate": "docs/*.md docs/*.png CHANGELOG.md",
}
RENAMED = {
    "usr/lib/sysusers.d/modegate.conf": "systemd/modegate.sysusers",
    "usr/share/doc/modegate/copyright": "LICENSE",
}

CONTROL = """\
Package: modegate
Version: {version}
Architecture: {architecture}
Maintainer: The modegate project
Installed-Size: {size_kib}
Depends: {depends}
Suggests: bluez, mosquitto
Section: net
Priority: optional
Description: LoRa, ZigBee, RFID and Bluetooth gateway that learns where to listen
 The gateway, its field tools and the fleet's aggregator, for Debian {release}.
 The Python libraries are included, each with its licence, in {installed}.
"""


def build(architecture: str, revision: int = 1, out: Path = ROOT / "dist") -> Path:
    release = RELEASES[PYTHON]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    requirements = [*project["dependencies"], *extras["gpio"], *extras["modbus"], "pip"]
    version = f"{__version__}-{revision}+deb{release.number}"
    package = out / f"modegate_{version}_{architecture}.deb"
    cache = ROOT / "build" / "deb"
    fetched = libraries(requirements, architecture, release.glibc_minor, cache)
    with TemporaryDirectory(dir=cache) as scratch:
        tree = Path(scratch, "tree")
        code = tree / INSTALLED.relative_to("/")
        _add_modegate(code, Path(scratch, "source"))
        shutil.copytree(fetched, code, copy_function=os.link, dirs_exist_ok=True)
        pins = sorted(f"{found.name}=={found.version}\n" for found in distributions(path=[str(code)]))
        (code / "constraints.txt").write_text("".join(pins))
        _add_environment(tree, architecture)
        _add_files(tree, release)
        _add_control(tree, version, architecture, release)
        out.mkdir(parents=True, exist_ok=True)
        _run("chmod", "-R", "u+w,go-w,a+rX", tree)
        _run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z6", "--build", tree, package)
    return package


def _add_modegate(code: Path, source: Path) -> None:
    # Built from a copy, because setuptools would add whatever an earlier build left in the checkout.
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__"))
    pip_install(code, "--no-deps", "--no-build-isolation", "--no-index", source)
    shutil.rmtree(code / "bin")
    for origin in code.glob("*.dist-info/direct_url.json"):
        origin.unlink()
    byte_compile(code)


def _add_environment(tree: Path, architecture: str) -> None:
    folder = tree / PLUGINS
    site = folder / "lib" / f"python{PYTHON}" / "site-packages"
    site.mkdir(parents=True)
    debian = "/usr/lib/python3/dist-packages\n" if architecture == "armhf" else ""
    (site / "modegate.pth").write_text(f"{INSTALLED}\n{debian}")
    (folder / "pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = false\n")
    (folder / "bin").mkdir()
    (folder / "bin" / "python").symlink_to(f"../../../usr/bin/python{PYTHON}")


def _add_files(tree: Path, release: Release) -> None:
    sources = {Path(target): ROOT / source for target, source in RENAMED.items()}
    for folder, patterns in FILES.items():
        merged = f"usr/{folder}" if folder.startswith("lib/") and release.number >= 13 else folder
        sources |= {Path(merged, found.name): found for pattern in patterns.split() for found in ROOT.glob(pattern)}
    for target, source in sources.items():
        (tree / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tree / target)
    (tree / "etc" / "modegate").mkdir(parents=True)


def _add_control(tree: Path, version: str, architecture: str, release: Release) -> None:
    depends = [f"python{PYTHON}", f"libc6 (>= 2.{release.glibc_minor})", "libstdc++6", "systemd"]
    control = CONTROL.format(
        version=version,
        architecture=architecture,
        size_kib=sum(path.lstat().st_size for path in tree.rglob("*")) // 1024,
        depends=", ".join([*depends, *(ARMHF_FROM_DEBIAN.values() if architecture == "armhf" else ())]),
        release=release.number,
        installed=INSTALLED,
    )
    (tree / "DEBIAN" / "control").write_text(control)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    if PYTHON not in RELEASES:
        parser.error(f"no Debian release has Python {PYTHON}. Use 3.11 for Debian 12, or 3.13 for Debian 13.")
    possible = RELEASES[PYTHON].architectures
    parser.add_argument("--arch", action="append", choices=possible, help="default: all of them")
    parser.add_argument("--revision", type=int, default=1, help="raise it to make an upgrade of the same version")
    arguments = parser.parse_args()
    try:
        for architecture in arguments.arch or possible:
            print(build(architecture, arguments.revision))
    except subprocess.CalledProcessError:
        raise SystemExit("The package was not built. The cause is above.") from None


if __name__ == "__main__":
    main()

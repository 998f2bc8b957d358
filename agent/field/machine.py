"""What Linux says about serial ports, Bluetooth and users. Nothing here opens a device."""

import os
import pwd
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

#: Where /dev, /proc and /sys are.
ROOT = Path("/")
_PORT_PATTERNS = ("ttyUSB*", "ttyACM*", "serial[0-9]", "ttyAMA*")
_CONSOLE_PROGRAMS = ("agetty", "getty", "login")


def serial_ports() -> list[str]:
    """USB adapters and a board's own UART, each once."""
    found = [path for pattern in _PORT_PATTERNS for path in sorted((ROOT / "dev").glob(pattern))]
    devices = {path.resolve(): path for path in reversed([*_links("by-id"), *found]) if path.exists()}
    return sorted(stable_name(str(path)) for path in devices.values())


def stable_name(port: str) -> str:
    """The name that the same module will have after the next boot."""
    device = Path(port).resolve()
    names = [link for kind in ("by-id", "by-path") for link in _links(kind) if link.resolve() == device]
    if names and _has_twin(device):
        return str(names[-1])
    return str(names[0]) if names else port


def _links(kind: str) -> list[Path]:
    return sorted((ROOT / "dev/serial" / kind).glob("*"))


def _has_twin(device: Path) -> bool:
    """Adapters with no serial number, such as the CH340, share one by-id name, which goes to either at each boot."""

    def identity(tty: Path) -> list[str] | None:
        usb = next((it for it in (tty / "device").resolve().parents if (it / "idVendor").exists()), None)
        return [*(_read(usb / name) for name in ("idVendor", "idProduct", "serial")), str(usb)] if usb else None

    ttys = ROOT / "sys/class/tty"
    own = identity(ttys / device.name)
    others = [identity(tty) for pattern in _PORT_PATTERNS[:2] for tty in ttys.glob(pattern)]
    return own is not None and any(other and other[:-1] == own[:-1] and other != own for other in others)


def holders(port: str) -> dict[int, str]:
    """The other processes that have the port open, and their names. Only root sees them all."""
    device, found = str(Path(port).resolve()), {}
    for process in (ROOT / "proc").glob("[0-9]*"):
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if str(descriptor.readlink()) == device and int(process.name) != os.getpid():
                        found[int(process.name)] = _read(process / "comm")
    return {pid: name for pid, name in found.items() if not _provides(pid, device)}


def _provides(pid: int, device: str) -> bool:
    """Whether it is the far end of this pseudo-terminal, as socat or the simulator is."""
    index = f"tty-index:\t{device.removeprefix('/dev/pts/')}"
    return any(index in _read(details).splitlines() for details in (ROOT / f"proc/{pid}/fdinfo").glob("*"))


def is_console(port: str) -> bool:
    device = Path(port).resolve()
    names = re.findall(r"\bconsole=(\w+)", _read(ROOT / "proc/cmdline"))
    names += re.findall(r"^\w+", _read(ROOT / "proc/consoles"), re.MULTILINE)
    by_kernel = any((ROOT / "dev" / name).resolve() == device for name in names)
    return by_kernel or any(name in _CONSOLE_PROGRAMS for name in holders(port).values())


def bluetooth_block(adapter: str | None) -> str | None:
    """`hard` or `soft`, if rfkill blocks that adapter or, with none named, all of them."""
    blocks = [
        next((kind for kind in ("hard", "soft") if _read(switch / kind) == "1"), None)
        for switch in sorted((ROOT / "sys/class/rfkill").glob("*"))
        if _read(switch / "type") == "bluetooth"
        and (not adapter or ":" in adapter or _read(switch / "name") == adapter.lower())
    ]
    return blocks[0] if blocks and all(blocks) else None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


@dataclass(frozen=True)
class Account:
    """The user that the gateway runs as, who is seldom the one that runs `doctor`."""

    name: str
    uid: int
    groups: frozenset[int]

    @classmethod
    def of(cls, uid: int) -> "Account":
        try:
            user = pwd.getpwuid(uid)
        except KeyError:
            return cls(str(uid), uid, frozenset())
        return cls(user.pw_name, uid, frozenset(os.getgrouplist(user.pw_name, user.pw_gid)))

    def may(self, access: int, path: Path) -> bool:
        """`access` is as for `os.access`."""
        if self.uid == os.geteuid():
            return os.access(path, access)
        about = path.stat()
        shift = 6 if about.st_uid == self.uid else 3 if about.st_gid in self.groups else 0
        return self.uid == 0 or about.st_mode >> shift & access == access


def group_of(path: Path) -> str:
    try:
        return path.group()
    except KeyError:
        return str(path.stat().st_gid)

"""A machine made of folders: nothing here looks at the real /dev, /proc, /sys or system bus."""

import asyncio
import io

import pytest

from modegate.agent.cli import main
from modegate.agent.field import machine
from support.field import Outcome


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "root"
    for folder in ("dev/serial/by-id", "proc", "sys/class/rfkill"):
        (root / folder).mkdir(parents=True)
    monkeypatch.setattr(machine, "ROOT", root)
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={root}/no-bus")
    return root


@pytest.fixture
def modegate(root, capsys, monkeypatch):
    """Runs a command on a thread, while the emulators go on in the test's loop."""

    async def run(*words, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        code = await asyncio.to_thread(main, [str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def hold(root):
    """Lists a program as having a port open."""

    def hold(port, program):
        (root / "proc/4000001/fd").mkdir(parents=True)
        (root / "proc/4000001/fd/3").symlink_to(port.resolve())
        (root / "proc/4000001/comm").write_text(f"{program}\n")

    return hold

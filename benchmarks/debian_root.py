"""A bare Debian in a folder, of the release that has this Python. ARM programs run under qemu-user. Needs root."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from modegate.systemd.build_deb import PYTHON, RELEASES, ROOT

RELEASE = RELEASES[PYTHON]
CACHE = ROOT / "build" / "roots"
#: The processors of a Raspberry Pi 4 and of a Pi 2.
EMULATED = {"arm64": "cortex-a72", "armhf": "cortex-a7"}

_ENTER = """
set -e
root=$1; shift
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
for machine in arm aarch64; do cat /usr/lib/binfmt.d/qemu-$machine.conf > /proc/sys/fs/binfmt_misc/register; done
mount -t proc none "$root/proc"
mount -t devpts -o newinstance,ptmxmode=666 none "$root/dev/pts"
mount --bind "$root/dev/pts/ptmx" "$root/dev/ptmx"
ip link set lo up
exec chroot "$root" "$@"
"""


@contextmanager
def fresh_root(architecture, packages):
    """A copy to use up. The original is kept for the next run."""
    if os.geteuid():
        raise SystemExit("This benchmark builds and enters a Debian root, so run it as root.")
    CACHE.mkdir(parents=True, exist_ok=True)
    original = CACHE / "+".join([RELEASE.codename, architecture, *packages])
    with TemporaryDirectory(dir=CACHE) as scratch:
        copy = Path(scratch, "root")
        if not original.exists():
            print(f"Building Debian {RELEASE.number} for {architecture}, once. This takes minutes.", flush=True)
            _bootstrap(architecture, packages, copy)
            copy.rename(original)
        subprocess.run(["cp", "-a", original, copy], check=True)
        yield copy


def run_inside(root, architecture, *command):
    """Run a command inside a root that has no network, and return what it prints.

    qemu is registered for a user namespace of the command's own, so the host stays as it was. That needs Linux 6.7.
    """
    enter = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "sh", "-c", _ENTER, "sh"]
    child = subprocess.Popen(
        ["unshare", "--user", "sh", "-c", 'echo && read mapped && exec "$@"', "sh", *enter, root, *command],
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", "QEMU_CPU": EMULATED.get(architecture, "")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    child.stdout.readline()
    for name in ("uid_map", "gid_map"):
        Path(f"/proc/{child.pid}/{name}").write_text("0 0 65536")
    output, _ = child.communicate("\n")
    if child.returncode:
        raise SystemExit(f"{output}\n{architecture}: {command[0]} ended with status {child.returncode}")
    return output


def _bootstrap(architecture, packages, root):
    options = ["--variant=minbase", f"--arch={architecture}", f"--include={','.join(packages)}"]
    foreign = ["--foreign"] if architecture in EMULATED else []
    subprocess.run(["debootstrap", *options, *foreign, RELEASE.codename, root], check=True, stdout=subprocess.DEVNULL)
    if foreign:
        # As in any container with a user namespace, device nodes cannot be made. The first stage has made them.
        run_inside(root, architecture, "env", "container=lxc", "/debootstrap/debootstrap", "--second-stage")
    shutil.rmtree(root / "var/cache/apt")

"""Boots a real systemd in a container with no network, and runs service_scenario.py there against the .deb."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from debian_root import ROOT, fresh_root

from modegate.systemd.build_deb import build

PACKAGES = ["python3", "systemd", "dbus", "udev", "mosquitto", "mosquitto-clients"]

UNIT = """\
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=exit-force
FailureAction=exit-force

[Service]
Type=oneshot
ExecStart=/usr/bin/python3 -u /srv/service_scenario.py
TimeoutStartSec=15min
StandardOutput=append:/srv/output
"""

# With a control group and a /run of its own, the container needs no systemd on the host. It lets through the calls
# that a board would, so that the unit's own filters are what is tried.
BOOT = """
mount -t tmpfs tmpfs /run && mount -t cgroup2 none /sys/fs/cgroup &&
exec systemd-nspawn --quiet --directory "$0" --hostname face-3 --register=no --keep-unit --private-network \
    --link-journal=no --console=pipe --system-call-filter='bpf adjtimex clock_adjtime' \
    --boot systemd.unit=scenario.service
"""


def furnish(root: Path) -> None:
    for revision in (1, 2):
        build("amd64", revision, root / "srv")
    plugin = shutil.copytree(ROOT / "docs/example-driver", root / "srv/plugin")
    wheel = ["wheel", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--wheel-dir", root / "srv"]
    subprocess.run([sys.executable, "-m", "pip", *wheel, plugin], check=True)
    for name in ("service_scenario.py", "service_sandbox.py", "report.py"):
        shutil.copy(ROOT / "benchmarks" / name, root / "srv")
    (root / "etc/systemd/system/scenario.service").write_text(UNIT)
    (root / "etc/hostname").write_text("face-3\n")


def boot(root: Path) -> int:
    mounts = subprocess.check_output(["findmnt", "--types", "cgroup2", "--noheadings", "--output", "TARGET"], text=True)
    group = Path(mounts.split()[0], f"modegate-bench-{os.getpid()}")
    group.mkdir()
    enter = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
    isolate = ["unshare", "--mount", "--cgroup", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    output = root / "srv/output"
    output.touch()
    quiet = subprocess.DEVNULL
    container = subprocess.Popen([*enter, *isolate, "sh", "-c", BOOT, root], stdin=quiet, stdout=quiet)
    with subprocess.Popen(["tail", "--follow", "--lines=+1", f"--pid={container.pid}", output]):
        try:
            return container.wait()
        finally:
            container.kill()
            container.wait()
            subprocess.run(["find", group, "-depth", "-type", "d", "-delete"])


def main() -> int:
    with fresh_root("amd64", PACKAGES) as root:
        furnish(root)
        return boot(root)


if __name__ == "__main__":
    sys.exit(main())

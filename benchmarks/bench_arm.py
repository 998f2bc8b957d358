"""Installs each ARM .deb in Debian under qemu, with no network, and compares it with the amd64 .deb run natively."""

import argparse
import json
import shutil
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from debian_root import RELEASE, ROOT, fresh_root, run_inside
from report import Report

from modegate.agent.simulation.random_sites import held_out_site
from modegate.agent.simulation.trace_file import write_trace
from modegate.agent.simulation.traffic import simulate
from modegate.systemd.build_deb import build
from modegate.systemd.deb_libraries import ARMHF_FROM_DEBIAN

PACKAGES = {
    "amd64": ["python3", "systemd"],
    "arm64": ["python3", "systemd"],
    "armhf": ["python3", "systemd", *ARMHF_FROM_DEBIAN.values(), "python3-ply"],  # debootstrap misses that one
}
#: Two of each kind of traffic, from the shorter held-out sites.
SITES = (*range(5), *range(10, 15))
LIVE_READINGS = 20

LIVE = f"""
set -e
cd /srv
echo 'senders: {{ch4: {{modes: lora-sf7, kind: gas, period_s: 0.5, along_m: [5, 10]}}}}' > site.yaml
modegate simulate site.yaml > gateway.yaml &
until grep -q ^sensors: gateway.yaml; do kill -0 $!; sleep 1; done
modegate run -c gateway.yaml &
until modegate status -c gateway.yaml > /dev/null 2>&1; do kill -0 $!; sleep 1; done
modegate listen -c gateway.yaml --json 2> /dev/null | head -n {LIVE_READINGS}
modegate status -c gateway.yaml --json
"""


def measure(architecture: str, inputs: Path) -> dict:
    with fresh_root(architecture, PACKAGES[architecture]) as root:

        def run(*command: str) -> str:
            return run_inside(root, architecture, *command)

        shutil.copytree(inputs, root / "srv", dirs_exist_ok=True)
        (package,) = inputs.glob(f"*_{architecture}.deb")
        run("sh", "-c", f"apt-get install --yes /srv/{package.name} 2>&1")
        found = json.loads(run("/opt/modegate/bin/python", "/srv/arm_inference.py", "/srv/0.csv"))
        replays = [json.loads(run("modegate", "replay", f"/srv/{site}.csv", "--json")) for site in SITES]
        *packets, status = map(json.loads, run("timeout", "600", "sh", "-c", LIVE).splitlines())
    decoded = sum("ch4_percent" in packet.get("values", ()) for packet in packets)
    return found | {"coverage": [100 * it["coverage"] for it in replays], "live": decoded * (status["policy"] == "pnn")}


def main() -> int:
    parser, possible = argparse.ArgumentParser(description=__doc__), sorted({*RELEASE.architectures} - {"amd64"})
    parser.add_argument("--only", nargs="+", choices=possible, default=possible)
    chosen, report = parser.parse_args().only, Report("arm")
    with TemporaryDirectory() as folder:
        inputs = Path(folder)
        for architecture in ("amd64", *chosen):
            build(architecture, out=inputs)
        for site in SITES:
            write_trace(inputs / f"{site}.csv", simulate(held_out_site(site))[0].trace)
        shutil.copy(ROOT / "benchmarks/arm_inference.py", inputs)
        x86 = measure("amd64", inputs)
        report.note(f"{x86['machine']}: mean coverage of {len(SITES)} sites", statistics.mean(x86["coverage"]), "%")
        for architecture in chosen:
            arm = measure(architecture, inputs)
            name = arm["machine"]
            for model in ("shipped", "exported"):
                gaps = np.abs(np.subtract(arm[model], x86[model]))
                report.note(
                    f"{name}: outputs of the {model} model that differ from x86's", 100 * gaps.astype(bool).mean(), "%"
                )
                report.note(f"{name}: by at most", gaps.max(), "steps")
            report.note(f"{name}: mean coverage", statistics.mean(arm["coverage"]), "%")
            gaps = np.subtract(arm["coverage"], x86["coverage"])
            report.at_most(f"{name}: gap to x86's mean coverage", abs(gaps.mean()), 1, "points")
            report.note(f"{name}: its standard error", gaps.std(ddof=1) / len(gaps) ** 0.5, "points")
            report.note(f"{name}: widest gap on one site", np.abs(gaps).max(), "points")
            same_kernels = abs(arm["reference"] - x86["reference"])
            report.at_most(f"{name}: gap on one site, both on reference kernels", same_kernels, 1, "points")
            report.at_least(f"{name}: readings that the daemon decoded, on pnn", arm["live"], LIVE_READINGS)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())

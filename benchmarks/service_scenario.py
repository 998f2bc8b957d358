"""An operator's steps from installing to purging, as docs/install.md gives them. bench_service.py runs this."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

from report import Report

YAML = Path("/etc/modegate/gateway.yaml")
STATE = Path("/var/lib/modegate")
HEARD = Path("/srv/heard")
SITE = """
senders:
  ch4: {modes: lora-sf7, kind: gas, period_s: 0.25, along_m: [5, 10]}
  belt: {modes: zigbee, kind: temperature, period_s: 1, along_m: [5, 10], counter: none}
  refuge: {modes: ble, kind: humidity, period_s: 1, along_m: [5, 10]}
  lamp: {modes: rfid, period_s: 0.2, counter: visit, along_m: [1, 2]}
"""
PATIENCE_S = 90
AGGREGATOR = "modegate-aggregator"
PAGES = {8470: ("status.json", "senders.json"), 8471: ("status.json",)}
report = Report("service")


def sh(command: str, *, check: bool = True) -> subprocess.CompletedProcess:
    result = subprocess.run(command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if check and result.returncode:
        raise RuntimeError(f"{command}\n{result.stdout}")
    return result


def confirm(claim: str, holds: object) -> None:
    report.at_least(claim, bool(holds), 1)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def shown(key: str, unit: str = "modegate") -> str:
    return sh(f"systemctl show --value --property {key} {unit}").stdout.strip()


def status() -> dict:
    return json.loads(sh("modegate status --json").stdout)


def journal() -> str:
    return sh("journalctl --sync && journalctl --unit 'modegate*' --output short-precise").stdout


def readings(sensor: str | None = None) -> list[dict]:
    everything = map(json.loads, HEARD.read_text().split("\n")[:-1])
    return [reading for reading in everything if sensor in (None, reading["sensor"])]


def readings_go_on() -> bool:
    before = len(readings("ch4"))
    return until(lambda: len(readings("ch4")) > before + 3)


def subscribe(options: str = "") -> None:
    HEARD.touch()
    sh("systemctl stop subscriber", check=False)
    subscriber = f"mosquitto_sub -h 127.0.0.1 -c -i room -q 1 -t 'modegate/+/readings/#' {options}"
    output = f"-p StandardOutput=append:{HEARD} -p StandardError=journal"
    sh(f"systemd-run --collect --unit subscriber -p Restart=always -p StartLimitIntervalSec=0 {output} {subscriber}")


def plug_in_modules() -> str:
    """Gives the emulators the names and owners that udev would. Returns a YAML that names their sensors."""
    Path("/srv/site.yaml").write_text(SITE)
    (printed := Path("/srv/printed.yaml")).touch()
    sh("install -d -o modegate /run/site /dev/serial/by-id")
    as_service = f"--uid modegate --setenv TMPDIR=/run/site --property StandardOutput=file:{printed}"
    sh(f"systemd-run --unit site --property StandardError=journal {as_service} modegate simulate /srv/site.yaml")
    text = until(lambda: "\nsensors:" in printed.read_text() and printed.read_text())
    for port in re.findall(r"port: (/run/site/[^\s,}]+)", text):
        link = Path("/dev/serial/by-id", f"usb-emulated-{Path(port).relative_to('/run/site').parts[1]}")
        link.symlink_to(Path(port).resolve())
        sh(f"chown root:dialout {link} && chmod 660 {link}")
        text = text.replace(port, str(link))
    bus = re.search(r"DBUS_SYSTEM_BUS_ADDRESS=\S+", text)[0]
    Path("/run/systemd/system/modegate.service.d").mkdir()
    Path("/run/systemd/system/modegate.service.d/bluez.conf").write_text(f"[Service]\nEnvironment={bus}\n")
    sh("systemctl daemon-reload")
    return 'gateway: "{hostname}"\nmqtt: {host: 127.0.0.1}\n' + text[text.index("\nradios:") :]


def install() -> str:
    began = time.monotonic()
    sh("apt-get install --yes /srv/modegate_*-1+*.deb")
    confirm("with no YAML it is enabled, and waits", shown("UnitFileState") == "enabled" and shown("MainPID") == "0")
    sh("cp /usr/share/modegate/mosquitto.conf /etc/mosquitto/conf.d/modegate.conf && systemctl restart mosquitto")
    subscribe()
    full_yaml = plug_in_modules()
    sh("modegate init --yes --broker 127.0.0.1 --region eu")
    confirm("init finds three modules by their stable names", YAML.read_text().count("port: /dev/serial/by-id/") == 3)
    starting = time.monotonic()
    sh("systemctl restart modegate")
    report.note("start to ready", time.monotonic() - starting, "s")
    until(readings)
    report.at_most("apt install to the first reading at the broker", time.monotonic() - began, 300, "s")
    confirm("it runs as its own user", Path("/proc", shown("MainPID")).owner() == "modegate")
    confirm("systemctl status counts the radios", until(lambda: "3 of 3 radios working" in shown("StatusText")))
    for unit in ("modegate", "modegate-aggregator"):
        exposure = re.search(r"Overall exposure level.*: ([\d.]+)", sh(f"systemd-analyze security {unit}").stdout)
        report.at_most(f"systemd-analyze security {unit}", float(exposure[1]), 2.0)
    return full_yaml


def reload(full_yaml: str) -> None:
    pid = shown("MainPID")
    YAML.write_text(full_yaml)
    sh("systemctl reload modegate")
    radios = {"lora", "zigbee", "rfid", "ble"}
    confirm("a reload adds a radio, and all four deliver", until(lambda: radios <= {it["radio"] for it in readings()}))
    readings_go_on()
    YAML.write_text(good := full_yaml + "modbus: {sensors: {ch4: {register: 0, values: [ch4_percent]}}}\n")
    began = time.monotonic()
    sh("systemctl reload modegate")
    report.note("reload", time.monotonic() - began, "s")
    digest = sh(f"sha256sum {YAML}").stdout.split()[0]
    confirm("the status has the good file's hash", status()["config_sha256"] == digest)
    confirm("Modbus is served", until(lambda: ":139C " in Path("/proc/net/tcp").read_text()))
    YAML.write_text(good.replace("rak3172", "rak3127"))
    confirm("a reload of a bad file fails", sh("systemctl reload modegate", check=False).returncode)
    confirm("systemctl status names the mistake", "Did you mean 'rak3172'?" in shown("StatusText"))
    confirm("the old file stays in use", readings_go_on() and status()["config_sha256"] == digest)
    YAML.write_text(good)
    sh("systemctl reload modegate")
    readings_go_on()
    counters = {reading["counter"] for reading in readings("ch4")}
    report.note("readings of one sensor across three reloads", len(counters))
    report.at_most("of which lost", max(counters) - min(counters) + 1 - len(counters), 0)
    confirm("reloads keep the process", shown("MainPID") == pid)
    confirm("doctor finds no fault", "No fault found" in sh("modegate doctor", check=False).stdout)


def diagnose() -> None:
    """Faults that only show between two real users."""
    port = "/dev/serial/by-id/usb-emulated-lora"
    sh(f"chmod 600 {port} {YAML} && systemctl restart modegate", check=False)
    confirm("an unreadable YAML is named in systemctl status", "Permission denied" in shown("StatusText"))
    found = sh("modegate doctor", check=False).stdout
    confirm("doctor, run as root, finds it and a closed port", f"chmod 640 {YAML}" in found and f"open {port}" in found)
    sh(f"chmod 660 {port} && chmod 644 {YAML} && modegate export > /dev/null && systemctl start modegate")
    confirm("an export by root leaves the store usable", readings_go_on() and not status()["problems"])


def hang() -> None:
    pid, began = shown("MainPID"), time.monotonic()
    os.kill(int(pid), signal.SIGSTOP)
    until(lambda: shown("MainPID") not in (pid, "0") and shown("ActiveState") == "active")
    readings_go_on()
    report.note("from a hang to readings again", time.monotonic() - began, "s")
    confirm("the watchdog ended it", "Failed with result 'watchdog'" in journal())
    confirm("the journal says where it hung", "most recent call first" in journal())


def sandbox() -> None:
    """Each node has a number at which no driver listens, so being let through shows as `No such device`."""
    sh("mkdir /dev/trial && mkdir -m 777 /srv/open-to-all")
    for name, major in {"usb": 188, "acm": 166, "uart": 4, "other": 60}.items():
        os.mknod(node := f"/dev/trial/{name}", stat.S_IFCHR, os.makedev(major, 250))
        sh(f"chgrp dialout {node} && chmod 660 {node}")
    unit = Path("/lib/systemd/system/modegate.service").read_text()
    unit += "[Service]\nType=oneshot\nRestart=no\nStateDirectory=\nStandardOutput=file:/srv/sandbox.json\n"
    unit += "ExecStart=\nExecStart=/opt/modegate/bin/python -I /srv/service_sandbox.py\nWatchdogSec=0\n"
    Path("/run/systemd/system/modegate-sandbox.service").write_text(unit)
    sh("systemctl daemon-reload && systemctl start modegate-sandbox")
    may = json.loads(Path("/srv/sandbox.json").read_text())
    confirm("the sandbox admits USB, ACM and on-board UARTs", may["usb"] and may["acm"] and may["uart"])
    confirm("it admits the clock query, an idle trainer and export", may["clock"] and may["idle"] and may["export"])
    confirm("it refuses other devices and other folders", not may["other"] and not may["write"])
    rules = sh("udevadm test /sys/class/tty/tty", check=False).stdout
    confirm("udev reads the rules without complaint", rules.count("77-modegate.rules") == 1)


def upgrade() -> None:
    sh("modegate-plugin install /srv/modegate_tinylink-*.whl")
    layout = "\npayloads:\n  tank: {format: tank-level, height_mm: 2000}\n"
    YAML.write_text(text := YAML.read_text().replace("\npayloads:\n", layout))
    sh("systemctl restart modegate && systemctl stop mosquitto")
    until(lambda: status()["outbox"]["backlog"] > 10)
    exported = sh("modegate export --format jsonl 2>/dev/null").stdout
    stored, pid = {json.loads(line)["id"] for line in exported.splitlines()}, shown("MainPID")
    undelivered = stored - {reading["id"] for reading in readings()}
    sh("apt-get install --yes /srv/modegate_*-2+*.deb")
    confirm("an upgrade restarts it", shown("ActiveState") == "active" and shown("MainPID") != pid)
    confirm("the YAML and the plugin that it names are kept", YAML.read_text() == text and sh("modegate check"))
    sh("systemctl start mosquitto")
    report.note("readings that waited through the upgrade", len(undelivered))
    confirm("all reach the broker", undelivered and until(lambda: undelivered <= {it["id"] for it in readings()}))


def fleet() -> None:
    """As in docs/federation.md."""
    sh(
        "cd /srv && modegate fleet init fleet face-3 --broker 127.0.0.1 && cd fleet && "
        "install -d /etc/mosquitto/modegate && install -m 640 -g mosquitto broker/* /etc/mosquitto/modegate/ && "
        "install -m 644 broker/modegate-fleet.conf /etc/mosquitto/conf.d/ && systemctl restart mosquitto && "
        "install -m 640 -g modegate-aggregator aggregator/* /etc/modegate/ && "
        "install -m 640 -g modegate gateways/face-3/* /etc/modegate/ && chmod 644 /etc/modegate/ca.pem && "
        "echo 'rounds: {every_s: 5}' >> /etc/modegate/aggregator.yaml && systemctl enable --now modegate-aggregator"
    )
    room = "/srv/fleet/control-room"
    subscribe(f"-p 8883 --cafile {room}/ca.pem --cert {room}/control-room.pem --key {room}/control-room.key")
    text = YAML.read_text()
    YAML.write_text(YAML.with_name("fleet.yaml").read_text() + text[text.index("\nradios:") :])
    sh("systemctl reload modegate")
    confirm("readings flow over TLS", readings_go_on())
    confirm("the aggregator hears the gateway", until(lambda: "face-3" in sh("modegate fleet status").stdout))
    confirm("it runs as its own user", Path("/proc", shown("MainPID", AGGREGATOR)).owner() == AGGREGATOR)
    pages = [f"{port}/{path}" for port, paths in PAGES.items() for path in ("", "metrics", *paths)]
    said = (
        journal() + sh("modegate status --json; modegate status; modegate doctor; modegate fleet status --json").stdout
    )
    said += "".join(urlopen(f"http://127.0.0.1:{page}").read().decode() for page in pages)
    secrets = [word for key in YAML.parent.glob("*.key") for word in re.findall(r"[\w+/]{32,}", key.read_text())]
    confirm("no key shows in a log, page or status", secrets and not any(secret in said for secret in secrets))


def remove() -> None:
    sh("systemctl stop site && apt-get remove --yes modegate")
    stopped = {shown("ActiveState", unit) for unit in ("modegate", AGGREGATOR)} == {"inactive"}
    confirm("removal stops both services", stopped and not shutil.which("modegate"))
    confirm("it keeps settings and readings", YAML.exists() and (STATE / "readings.db").exists())
    sh("apt-get install --yes /srv/modegate_*-2+*.deb")
    confirm("installing again starts both", shown("ActiveState") == shown("ActiveState", AGGREGATOR) == "active")
    sh("apt-get purge --yes modegate")
    left = sh("find / -xdev -iname '*modegate*' -not -path '/srv/*' -not -path '/etc/mosquitto/*'").stdout
    confirm(f"a purge leaves nothing {left}".strip(), not left)
    confirm("the journal has no traceback", "Traceback" not in journal())


if __name__ == "__main__":
    try:
        reload(install())
        for step in (diagnose, hang, sandbox, upgrade, fleet, remove):
            step()
    finally:
        if sys.exception() or report.missed:
            print(journal())
    sys.exit(report.finish())

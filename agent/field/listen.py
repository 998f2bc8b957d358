"""Shows packets as the running gateway hears them, and records them for `modegate replay`."""

import csv
import json
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from ..service.control_client import ask
from ..service.text import printable, spreadsheet_text
from .status import fetch_overview
from .wording import measure

Packet = dict[str, Any]


def listen(state_dir: Path, seconds: float | None, as_json: bool, trace_path: Path | None) -> None:
    modes = fetch_overview(state_dir)["modes"]
    with ExitStack() as files:
        trace = None
        if trace_path:  # a line at a time, so that a lost SSH session loses none
            trace = _Trace(files.enter_context(trace_path.open("w", 1, "utf-8", newline="")), modes)
            if in_turn := [label for label, mode in modes.items() if mode["takes_turns"]]:
                _note(f"{', '.join(in_turn)} take turns: the trace will lack what is sent while they are off.")
        for number, answer in enumerate(ask(state_dir, "listen", timeout_s=None, seconds=seconds)):
            if not number:
                _note(f"Listening on {', '.join(modes)}. Ctrl-C stops.")
            if answer["skipped"]:
                _note(f"{answer['skipped']} packets came too fast to be shown or recorded. They are still delivered.")
            for packet in answer["packets"]:
                if trace:
                    trace.add(packet)
                print(json.dumps(packet) if as_json else _line(packet))
            sys.stdout.flush()


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _line(packet: Packet) -> str:
    units = packet.get("units", {})
    words = (
        datetime.fromisoformat(packet["time"]).astimezone().time().isoformat("milliseconds"),
        packet["label"],
        packet["sensor"],
        f"{packet['rssi_dbm']:.0f} dBm" if "rssi_dbm" in packet else "",
        f"#{packet['counter']}" if "counter" in packet else "",
        "(repeat)" if packet["repeat"] else "",
        ", ".join(measure(name, value, units.get(name)) for name, value in packet.get("values", {}).items()),
        f"raw={packet['raw']}",
        _as_text(bytes.fromhex(packet["raw"])) if "values" not in packet else "",
        f"[{packet['error']}]" if "error" in packet else "",
    )
    return printable("  ".join(filter(None, words)))


def _as_text(data: bytes) -> str:
    """Many sensors send text, which is easier to write a payload for when it is seen."""
    text = data.decode("latin-1")
    return f"text={text!r}" if text.isascii() and text.strip().isprintable() else ""


class _Trace:
    def __init__(self, file: TextIO, modes: dict[str, Any]) -> None:
        from ..simulation.trace_file import COLUMNS

        self._writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        self._writer.writeheader()
        self._kinds = {label: mode["kind"] for label, mode in modes.items()}
        self._origin: float | None = None

    def add(self, packet: Packet) -> None:
        if packet["repeat"] and "counter" not in packet:  # a replay would count it as another reading
            return
        start = packet["monotonic_s"] - packet["airtime_s"]
        if self._origin is None:
            self._origin = start
        label, kind = packet["label"], self._kinds.get(packet["label"])
        self._writer.writerow(
            {
                "time_s": f"{max(start - self._origin, 0):.4f}",
                "node": spreadsheet_text(packet["sensor"]),
                "mode": label if kind in (None, label.partition("-")[0]) else f"{kind}-{label}",
                "airtime_ms": f"{packet['airtime_s'] * 1000:.2f}",
                "rssi_dbm": packet.get("rssi_dbm"),
                "priority": f"{packet['priority']:g}",
                "seq": packet["counter"] % 2**53 if "counter" in packet else None,
            }
        )

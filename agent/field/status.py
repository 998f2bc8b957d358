"""The running gateway's state, in words."""

from pathlib import Path
from typing import Any

from ..service.control_client import ask
from ..service.text import printable
from .wording import duration, measure, shown, table

Status = dict[str, Any]


def fetch_overview(state_dir: Path) -> Status:
    (overview,) = ask(state_dir, "overview", timeout_s=10)
    return overview


def fetch_status(state_dir: Path) -> Status:
    overview = fetch_overview(state_dir)
    return overview | {"senders": [sender for part in ask(state_dir, "senders") for sender in part["senders"]]}


def describe_status(status: Status) -> str:
    senders = status["senders"]
    parts = [
        [printable(line) for line in _summary(status)],
        table(("RADIO", "DRIVER", "STATE", "MODE", "PACKETS", "FIRMWARE"), _radio_rows(status["radios"])),
        _sender_table("SENSOR", [sender for sender in senders if sender["named"]]),
        _sender_table("UNNAMED", [sender for sender in senders if not sender["named"]]),
        [] if senders else ["Nothing has been heard yet."],
        [printable(f"Problem: {problem}") for problem in status["problems"]],
        ["`modegate doctor` names the cure."] if status["problems"] else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _summary(status: Status) -> list[str]:
    broker, outbox = status["broker"], status["outbox"]
    link = ("connected" if broker["connected"] else "not connected") if broker else "none set"
    shed = f", {outbox['shed']:,} shed" if outbox["shed"] else ""
    in_turn = [label for label, mode in status["modes"].items() if mode["takes_turns"]]
    facts = {
        "broker": link,
        "readings": f"{status['readings']:,} heard, {outbox['delivered']:,} delivered",
        "backlog": f"{outbox['backlog']:,}{shed}",
        "policy": status["policy"] + (f" ({status['model_error']})" if status["model_error"] else ""),
        "in turn": ", ".join(in_turn),
        "model": (model := status.get("model")) and _model(model),
        "entropy": _flat(status.get("entropy")),
        "round": (fleet_round := status.get("round")) and _round(fleet_round),
        "dropped": _flat(status["dropped"]),
    }
    release = f"modegate {status['version']}, YAML {status['config_sha256'][:12]}"
    head = f"{status['gateway']}: {release}, up {duration(status['uptime_s'])}"
    return [head, *(f"  {name:<9}{text}" for name, text in facts.items() if text)]


def _model(model: Status) -> str:
    name = f"{model['name']} ({model['sha256'][:12]})"
    return ", ".join(filter(None, (name, model["on_probation"] and "on probation", model["last_event"])))


def _round(fleet_round: Status) -> str:
    version = fleet_round.get("model_version")
    words = fleet_round["number"], fleet_round["state"], version and f"fleet model {version}"
    return ", ".join(str(word) for word in words if word)


def _flat(fact: object) -> str:
    if isinstance(fact, dict):
        return ", ".join(f"{key.replace('_', ' ')} {_flat(value)}" for key, value in fact.items() if _flat(value))
    return "" if fact is None else shown(fact)


def _radio_rows(radios: Status) -> list[tuple[str, ...]]:
    return [
        (name, radio["driver"], radio["state"], radio["mode"] or "-", f"{radio['packets']:,}", radio["firmware"] or "-")
        for name, radio in radios.items()
    ]


def _sender_table(heading: str, senders: list[Status]) -> list[str]:
    rows = [
        (
            sender["name"],
            sender["state"].replace("_", " "),
            "-" if sender["age_s"] is None else duration(sender["age_s"]),
            "-" if sender["rssi_dbm"] is None else f"{sender['rssi_dbm']:.0f} dBm",
            "-" if sender["coverage"] is None else f"{sender['coverage']:.0%}",
            _values(sender),
        )
        for sender in senders
    ]
    return table((heading, "STATE", "AGE", "SIGNAL", "COVERAGE", "VALUES"), rows) if rows else []


def _values(sender: Status) -> str:
    words = [
        measure(name, it["value"], it["unit"]) + (f" ({duration(it['age_s'])} old)" if it["old"] else "")
        for name, it in sender["values"].items()
    ]
    return ", ".join([*words, f"[{sender['error']}]"] if sender["error"] else words)

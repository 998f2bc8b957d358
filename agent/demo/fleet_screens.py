"""What the fleet's demo says."""

from collections.abc import Mapping
from typing import Any

OPENING = """\
Each gateway runs live on an emulated LoRa module. So that this takes a minute and not a day, each is also given
an hour of replayed listening between rounds. Ctrl-C stops."""
_BAR, _FULL_BAR = 12, 0.2


def arrival(spared: str) -> str:
    return f"\nGeophones are installed everywhere but at {spared}. They are silent for minutes, then send a burst."


def round_lines(record: Mapping[str, Any], statuses: Mapping[str, Mapping[str, Any]]) -> str:
    news = "a NEW TASK: the fleet grows a column; " if record["new_task"] else ""
    done = f"{len(record['accepted'])} updates make model {record['version']}" if record["accepted"] else "no training"
    lines = [f"\nRound {record['number']}: {news}{done}"]
    for name, scores in sorted(record["gateways"].items()):
        status = statuses[name]
        bar = "#" * round(_BAR * min(scores["surprise"] / _FULL_BAR, 1))
        lines.append(
            f"  {name:<8} entropy {scores['entropy']:.3f}  surprise {scores['surprise']:.2f} {bar:<{_BAR}} "
            f"{'trained' if name in record['accepted'] else '':<8}"
            f"runs {(status.get('model') or {}).get('name', '?'):<9} {status.get('readings', 0):>3} live readings"
        )
    return "\n".join(lines)


def conclusion(name: str, model: str, before: float, after: float) -> str:
    return (
        f"\n{name} has never heard a geophone, and runs {model}. Replayed on other sites that have them,\n"
        f"that model hears {after:.0%} of their readings, and the shipped one {before:.0%}."
    )

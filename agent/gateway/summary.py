"""Says in words what a YAML will do."""

from ..scheduling.turns import taking_turns
from ..service.text import printable
from .config import Config


def summarise(config: Config) -> str:
    in_turn = taking_turns(config.rig)
    steady = [label for label in config.modes if label not in in_turn]
    lines = [f"{config.path} is valid: gateway {config.name}, {len(config.sensors)} named sensor(s)."]
    for radio in config.radios.values():
        payloads = ", ".join({name: None for mode in radio.modes for name in mode.payloads}) or "none"
        place = f" on {radio.port}" if radio.port else ""
        lines.append(f"  {radio.name}: {radio.driver_name}{place}; payloads: {payloads}")
    if steady:
        lines.append(f"Always listening: {', '.join(steady)}.")
    if in_turn:
        lines.append(f"These modes take turns (policy {config.settings.schedule.policy}): {', '.join(in_turn)}.")
    else:
        lines.append("No modes take turns.")
    if mqtt := config.settings.mqtt:
        host, port = mqtt.address
        lines.append(f"Readings go to {host}:{port}{' over TLS' if mqtt.tls else ''}, as MQTT {mqtt.version}.")
    else:
        lines.append(f"No broker is set: readings stay in {config.settings.state_dir}.")
    return "\n".join(map(printable, lines))

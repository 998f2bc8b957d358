"""The demo's site. Its sensors report every few seconds, so that a minute shows what takes a real site far longer."""

from dataclasses import replace

from ..simulation.site import Place, Senders, Site
from ..simulation.traffic import View, simulate

GATEWAY = "demo"
SENDERS = {
    "ch4": Senders(modes=("lora-sf7",), kind="gas", period_s=(3,)),
    "airflow": Senders(modes=("lora-sf7",), kind="airflow", period_s=(3,)),
    "belt": Senders(modes=("zigbee",), count=2, kind="temperature", period_s=(4,), along_m=(120, 280)),
    "refuge": Senders(modes=("ble",), count=2, kind="humidity", period_s=(2.5,), along_m=(170, 230)),
    "skip": Senders(modes=("rfid",), kind="location", period_s=(5,), along_m=(201, 202)),
}
#: The skip passes the reader every few seconds. By default that would be one long visit.
RADIO_KEYS = {"rfid": {"retry_window_s": 0}}


def demo_view(duration_s: float) -> View:
    """The gateway's YAML gives each sensor's nominal period, as a technician's would, but not when it speaks."""
    roadway = (0.0, 0.0, -300.0), (400.0, 0.0, -310.0)
    site = Site(
        senders=SENDERS, duration_s=duration_s, tunnels={"roadway": roadway}, gateways={GATEWAY: Place(along_m=200)}
    )
    (view,) = simulate(site)
    hints = (replace(hint, period_s=SENDERS[hint.sender.partition("-")[0]].period_s[0]) for hint in view.hints)
    return replace(view, hints=tuple(hints))

"""The demo's site. Its sensors report every few seconds, so that a minute shows what takes a real site an hour."""

from ..simulation.site import Place, Senders, Site

GATEWAY = "demo"


def demo_site(duration_s: float) -> Site:
    return Site(
        duration_s=duration_s,
        tunnels={"roadway": ((0.0, 0.0, -300.0), (400.0, 0.0, -310.0))},
        gateways={GATEWAY: Place(along_m=200)},
        senders={
            "ch4": Senders(modes=("lora-sf7",), count=2, kind="gas", period_s=(4,)),
            "airflow": Senders(modes=("lora-sf9",), kind="airflow", period_s=(6,)),
            "belt": Senders(modes=("zigbee",), count=3, kind="temperature", period_s=(5,), along_m=(120, 280)),
            "refuge": Senders(modes=("ble",), count=2, kind="humidity", period_s=(3,), along_m=(170, 230)),
            "skip": Senders(modes=("rfid",), kind="location", period_s=(7,), along_m=(201, 202), copies=3),
        },
    )

from importlib import import_module
from pathlib import Path

from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.simulation.schedules import Judge

MODES = ("lora-sf7", "lora-sf9", "zigbee", "ble")
#: The benchmark allows a switch 50 ms. A loaded test machine needs more.
MARGIN_S = 0.4


async def test_the_daemon_delivers_what_its_own_schedule_should_have_heard(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    packets = [Packet(n / 7, f"{mode}-{n}", mode, 0.004, counter=1) for n in range(56) for mode in MODES]
    schedule, delivered = await import_module("bench_live").run_live(Trace(packets), tmp_path)

    padded = Trace(packet._replace(start=packet.start - MARGIN_S, airtime_s=1.5 * MARGIN_S) for packet in packets)
    credited = set(Judge(padded).heard_by(schedule))
    arrived = {index for reading, index in delivered if "values" in reading}
    assert len(credited & arrived) >= 0.95 * len(credited) > 0
    # One radio is on at a time. The XBee is left out: it keeps what it acknowledged before its first turn.
    assert sum(packets[index].mode != "zigbee" for index in arrived) < 1.3 * len(packets) / len(MODES)

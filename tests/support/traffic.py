"""Small traces with known contents, for the scheduler's tests."""

import random

from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Packet, Trace

MODES = ("ble", "lora-sf7", "lora-sf9", "zigbee")


def periodic(sender, mode, period_s, phase_s, until_s, *, jitter_s=0.01, counted=True, copies=1, airtime_s=0.02):
    rng = random.Random(sender)
    packets = []
    for count in range(int((until_s - phase_s) / period_s)):
        start = phase_s + count * period_s + rng.gauss(0, jitter_s)
        counter = count if counted else None
        packets += [Packet(start + 0.3 * copy, sender, mode, airtime_s, counter=counter) for copy in range(copies)]
    return packets


def trace_of(*senders, modes=MODES):
    return Trace(sorted(packet for packets in senders for packet in packets), modes)


def busy_site(seed, until_s, senders=12):
    """Periodic senders on every mode, with and without counters and copies, and one that speaks at random."""
    rng = random.Random(seed)
    steady = [
        periodic(
            f"sensor-{number}",
            MODES[number % 4],
            rng.choice((10, 20, 30)) * rng.uniform(0.99, 1.01),
            rng.uniform(1, 30),
            until_s,
            counted=number % 4 != 3,
            copies=3 if number % 4 == 0 else 1,
        )
        for number in range(senders)
    ]
    alarms = [Packet(rng.uniform(0, until_s), "alarm", "zigbee", 0.004) for _ in range(int(until_s / 40))]
    return trace_of(*steady, alarms)


def run(trace, policy="tracker", until=None, **options):
    scheduler = Scheduler(trace.rig(), policy, **options)
    return scheduler, replay(trace, scheduler, until=until)


def periods_s(scheduler, now):
    """The period of each sender that has one established."""
    return {track.sender: track.settled.period_s for track in scheduler.tracker.tracks(now) if track.settled}


def share_heard(trace, heard, sender, after_s=0.0):
    sent = {
        trace.readings[index]
        for index, packet in enumerate(trace.packets)
        if packet.sender == sender and packet.start > after_s
    }
    return len(sent & {trace.readings[index] for index in heard}) / len(sent)

"""What senders on each kind of radio are usually like. These are starting points, which listening soon corrects."""

from typing import NamedTuple

from .rig import Mode, lora_airtime_s

#: LoRa senders use the fastest spreading factor that reaches, so SF7 has more than its share of them.
SF7_SENDERS, SLOWER_SENDERS = 2.0, 0.7


class Habits(NamedTuple):
    #: Senders expected on a mode.
    senders: float = 3.0
    #: The share of them that is periodic.
    periodic: float = 0.85
    #: The prior of a period is tilted by the period to this power.
    tilt: float = 0.2
    airtime_s: float = 0.005
    #: The time between the readings of a sender that was heard once.
    interval_s: float = 60.0
    #: What a random sender's reading is worth, as a multiple of its own part in the sender's coverage.
    random_worth: float = 1.0
    #: Whether a sender answers again and again for seconds on end.
    lingers: bool = False
    #: Whether a nearby gateway hears much the same senders.
    far_reaching: bool = True


_BY_KIND = {
    "lora": Habits(tilt=0.4, airtime_s=0.2),
    "zigbee": Habits(tilt=-0.1),
    "ble": Habits(tilt=-0.1),
    # Tags are many, come and go at random and travel together, so hearing one leads to others.
    "rfid": Habits(senders=6.0, periodic=0.05, interval_s=250.0, random_worth=2.0, lingers=True, far_reaching=False),
}


def habits_of(mode: Mode) -> Habits:
    habits = _BY_KIND.get(mode.kind, Habits())
    if mode.kind == "lora" and mode.airtime_s:
        factor = SF7_SENDERS if mode.airtime_s < lora_airtime_s(8) else SLOWER_SENDERS
        return habits._replace(senders=factor * habits.senders)
    return habits

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.scheduling.memory import STEP
from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.rig import Hint, Sighting
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Trace
from modegate.agent.scheduling.tracker import MOST_STRANGERS
from support.traffic import MODES, busy_site, periods_s, run

SITE = busy_site(5, 1500)
AFTER = Trace([packet._replace(start=packet.start - 1260) for packet in SITE.packets if packet.start > 1260], MODES)


@pytest.fixture(scope="module")
def saved():
    scheduler, _ = run(SITE, until=1200)
    return json.loads(json.dumps(scheduler.snapshot(1200), allow_nan=False))


def restarted(snapshot, elapsed_s):
    scheduler = Scheduler(AFTER.rig(), "tracker")
    scheduler.restore(snapshot, 0, elapsed_s)
    return scheduler


def test_a_restart_keeps_the_phases(saved):
    assert replay(AFTER, restarted(saved, 60)).coverage.overall > run(AFTER)[1].coverage.overall + 0.15


@pytest.mark.parametrize("elapsed_s", [None, -5, 67, 1e7], ids=["unknown", "clock set back", "wrong", "months"])
def test_without_the_right_time_the_phases_are_found_again(saved, elapsed_s):
    scheduler = restarted(saved, elapsed_s)
    replay(AFTER, scheduler)
    assert len(periods_s(scheduler, 240)) >= 9


def test_modes_that_are_gone_are_skipped(saved):
    scheduler = Scheduler(Trace([], MODES[:2]).rig(), "tracker")
    scheduler.restore(saved, 0, 1)
    assert {track.traffic.mode.name for track in scheduler.tracker.tracks(0)} == set(MODES[:2])


def test_a_snapshot_is_taken_in_small_steps_while_packets_come_in():
    scheduler = Scheduler(AFTER.rig(receivers=4), "tracker")
    for count in range(10):
        for number in range(200):
            scheduler.heard(Sighting(f"s{number}", "ble", 10.0 * count + number / 100, 0.001, counter=count))
    written = 0
    for step, snapshot in enumerate(scheduler.snapshot_in_steps(100)):
        assert len(snapshot["senders"]) - written <= STEP / 10
        written = len(snapshot["senders"])
        scheduler.heard(Sighting(f"s{199 - step}", "ble", 101.99 - step / 100, 0.001, counter=10))
        scheduler.heard(Sighting(f"new-{step}", "ble", 102.0, 0.001))
    assert len(periods_s(restarted(json.loads(json.dumps(snapshot)), 2), 0)) == 200


def test_of_senders_heard_once_only_the_named_and_the_latest_are_saved():
    scheduler = Scheduler(AFTER.rig(), "tracker", hints=[Hint("named", ("ble",))])
    passing = [f"phone-{number}" for number in range(3 * MOST_STRANGERS)]
    for number, sender in enumerate(["twice", "named", "twice", *passing]):
        scheduler.heard(Sighting(sender, "ble", 10.0 * number, 0.001))
    kept = {record["sender"] for record in scheduler.snapshot(10_000)["senders"]}
    assert kept == {"twice", "named", *passing[-MOST_STRANGERS:]}


def test_a_bad_snapshot_changes_nothing(saved):
    scheduler = Scheduler(AFTER.rig(), "tracker")
    for bad, words in (([], "must be an object"), (saved | {"version": 2}, "not of version 1")):
        with pytest.raises(ValueError, match=words):
            scheduler.restore(bad, 0, 1)
    with pytest.raises(ValueError, match="priority must be a number"):
        scheduler.restore(saved | {"senders": [*saved["senders"], {"sender": "x", "mode": "ble"}]}, 0, 1)
    assert not scheduler.tracker.senders


@given(data=st.data())
def test_any_value_in_a_record_is_refused_or_harmless(saved, data):
    damaged = copy.deepcopy(saved)
    sender = data.draw(st.sampled_from(damaged["senders"]))
    part = data.draw(st.sampled_from([sender, *(value for value in sender.values() if isinstance(value, dict))]))
    odd = st.floats() | st.integers() | st.sampled_from([0, 1e-3, 1e9, None, True, "x", [], {}])
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(odd)
    scheduler = Scheduler(AFTER.rig(), "tracker")
    with suppress(ValueError):
        scheduler.restore(damaged, 0, 60)
    with suppress(ValueError):
        scheduler.neighbour_said("b", damaged | {"identity": "b", "modes": [{"mode": "ble", "listened_s": 0}]}, 0)
    assert replay(AFTER, scheduler, until=30).decisions < 1000

import numpy as np
import pytest

from modegate.agent.learning.history import EPISODE_ROWS
from modegate.agent.learning.labelling import MOST_TRACKS, Labeller
from modegate.agent.scheduling.network_policy import NetworkAppraiser, load_network
from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.rows import WINDOW
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Trace
from support.traffic import busy_site, periodic, trace_of


def lived(trace, until):
    labeller = Labeller(load_network(), trace.rig(), (), 0.0)
    return labeller, replay(trace, Scheduler(trace.rig(), appraiser=labeller), until=until)


def test_what_was_not_heard_leaves_no_mark_on_the_labels():
    whole = busy_site(1, 400)
    labeller, result = lived(whole, 400)
    assert len(result.heard) < 0.9 * len(whole.packets)
    only_heard = Trace([whole.packets[index] for index in sorted(result.heard)], whole.modes)
    rows = labeller.episode(400).rows
    assert len(rows) > 100
    assert rows.tobytes() == lived(only_heard, 400)[0].episode(400).rows.tobytes()


def test_labelling_changes_no_decision():
    trace = busy_site(2, 200)
    plain = Scheduler(trace.rig(), appraiser=NetworkAppraiser(load_network(), trace.rig()))
    assert lived(trace, 200)[1].schedule == replay(trace, plain, until=200).schedule


def test_a_window_is_labelled_with_its_senders_period_or_with_silence():
    packets = periodic("gas", "lora-sf7", 10, 3, 1500)
    lossy = [packet for packet in packets if packet.counter % 5 != 4]
    rows = lived(trace_of(lossy, modes=("lora-sf7", "zigbee")), 1500)[0].episode(1500).rows
    windows = rows[(rows["kind"] == WINDOW) & (rows["prior"] > 5)]
    assert windows["readings"].mean() == pytest.approx(0.8, abs=0.1)
    assert np.median(windows["worth"]) == pytest.approx(10, rel=0.3)
    assert not windows["worth"][windows["readings"] == 0].any()
    assert 0.1 < rows["held_out"].mean() < 0.5


def test_a_flood_of_senders_fills_no_more_than_an_episode():
    senders = [periodic(f"tag-{number}", "ble", 5 + number / 100, number / 60, 70) for number in range(400)]
    labeller, _ = lived(trace_of(*senders, modes=("ble", "zigbee")), 70)
    assert len(labeller.tracks) == MOST_TRACKS
    assert len(labeller.end_episode(70).rows) == EPISODE_ROWS
    assert not len(labeller.episode(70).rows)

import random
from math import inf

import pytest

from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.rig import Hint, Mode, Rig, Sighting
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.scheduling.tracker import MOST_SENDERS
from support.traffic import MODES, busy_site, periodic, periods_s, run, share_heard, trace_of


def test_it_hears_far_more_than_rotation():
    trace = busy_site(0, 1800)
    assert run(trace)[1].coverage.overall > 0.8 > 0.3 > run(trace, "rotation")[1].coverage.overall


@pytest.mark.parametrize(
    "manner",
    [{}, {"counted": False}, {"jitter_s": 0.5}, {"copies": 3}, {"airtime_s": 2.0}],
    ids=["steady", "no counter", "sloppy", "copies", "long airtime"],
)
def test_it_locks_on_to_an_odd_period(manner):
    trace = trace_of(periodic("gas", "lora-sf9", 37.3, 5, 3600, **manner))
    scheduler, result = run(trace)
    assert share_heard(trace, result.heard, "gas", after_s=1500) > 0.92
    assert periods_s(scheduler, 3600)["gas"] == pytest.approx(37.3, abs=0.1)


@pytest.mark.parametrize(
    "later",
    [("lora-sf7", 20, 1507), ("lora-sf7", 31, 1500), ("lora-sf9", 20, 1503)],
    ids=["new phase", "new period", "new mode"],
)
def test_it_follows_a_sender_that_changes(later):
    trace = trace_of(periodic("gas", "lora-sf7", 20, 3, 1500), periodic("gas", *later, 3600))
    assert share_heard(trace, run(trace)[1].heard, "gas", after_s=2600) > 0.92


def test_it_follows_a_sender_that_steps_through_modes():
    steps = [periodic("probe", mode, 60, 5 + 20 * step, 3600, counted=False) for step, mode in enumerate(MODES[:3])]
    trace = trace_of(*steps)
    assert share_heard(trace, run(trace)[1].heard, "probe", after_s=2000) > 0.92


def test_a_second_copy_saves_a_reading_from_a_clash():
    trace = trace_of(periodic("beacon", "ble", 20, 905, 3600, copies=3), periodic("gas", "zigbee", 40, 25, 3600))
    heard = run(trace)[1].heard
    assert min(share_heard(trace, heard, sender, after_s=2400) for sender in ("beacon", "gas")) > 0.9


def test_in_a_clash_the_slower_sender_wins():
    slow = periodic("slow", "ble", 60, 5, 900) + periodic("slow", "ble", 60, 905, 3600)
    trace = trace_of(slow, periodic("fast", "zigbee", 10, 905, 3600))
    heard = run(trace)[1].heard
    assert share_heard(trace, heard, "slow", after_s=1800) > 0.9
    assert share_heard(trace, heard, "fast", after_s=1800) == pytest.approx(5 / 6, abs=0.05)


def test_passing_tags_are_caught_by_short_looks():
    rng = random.Random(0)
    visits = [
        Packet(start + 0.2 * copy, f"tag-{visit % 3}", "rfid", 0.01, counter=visit)
        for visit, start in enumerate(sorted(rng.uniform(0, 3600) for _ in range(40)))
        for copy in range(20)
    ]
    trace = trace_of(visits, periodic("gas", "ble", 60, 5, 3600), modes=(*MODES, "rfid"))
    scheduler, result = run(trace)
    assert result.coverage.overall > 0.85
    assert scheduler.tracker.by_name["rfid"].log.total_s(3600) < 0.6 * 3600


def test_a_hint_speeds_discovery_and_a_wrong_one_is_outgrown():
    trace = trace_of(periodic("gas", "lora-sf9", 170, 100, 7200, counted=False), periodic("fan", "zigbee", 20, 3, 7200))

    def covered(hints, after_s):
        runs = [run(trace, hints=hints, seed=seed, until=7200)[1] for seed in range(2)]
        return sum(share_heard(trace, result.heard, "gas", after_s) for result in runs) / 2

    assert covered([Hint("gas", ("lora-sf9",), 170)], 0) > covered([], 0)
    assert covered([Hint("gas", ("ble",), 45)], 5000) > 0.9


def test_silence_while_deaf_is_no_evidence():
    def period_after_silence(listening):
        scheduler = Scheduler(Rig((Mode("a", "a", "lora"),)), "tracker")
        scheduler.listening("a", 0)
        for count in range(10):
            scheduler.heard(Sighting("gas", "a", 10.0 * count + 1, 0.05, counter=count))
        if not listening:
            scheduler.deaf("a", 95)
        return periods_s(scheduler, 250).get("gas")

    assert period_after_silence(listening=False) == pytest.approx(10)
    assert period_after_silence(listening=True) is None


def test_with_nothing_on_the_air_it_switches_calmly():
    assert 4 < len(run(Trace([], MODES), until=3600)[1].schedule) < 3600 / 8


def test_without_turns_there_is_nothing_to_decide():
    scheduler = Scheduler(Trace([], MODES).rig(receivers=4), "tracker")
    assert scheduler.decide(0) == (MODES, inf)
    assert not scheduler.heard(Sighting("gas", "ble", 1, 0.001))


def test_a_failed_radio_gives_up_its_turns_and_gets_them_back():
    trace = Trace([], MODES[:2])
    scheduler = Scheduler(trace.rig(), "tracker")
    scheduler.set_available("ble", False)
    assert scheduler.decide(0) == (("lora-sf7",), inf)
    scheduler.set_available("lora-sf7", False)
    assert scheduler.decide(0) == ((), inf)
    for radio in trace.modes:
        scheduler.set_available(radio, True)
    assert {modes for _, modes in replay(trace, scheduler, until=300).schedule} == {("ble",), ("lora-sf7",)}


def test_a_measured_switch_time_moves_the_switch_earlier():
    trace = trace_of(periodic("gas", "ble", 20, 5, 1800))
    scheduler = Scheduler(trace.rig(), "tracker")
    scheduler.set_switch_s("ble", 2.0)
    entries = [time for time, modes in replay(trace, scheduler).schedule if modes == ("ble",) and time > 900]
    leads_s = sorted((5 - time) % 20 for time in entries)
    assert 2.0 < leads_s[len(leads_s) // 2] < 3.0


def test_a_flood_of_addresses_is_bounded_and_spares_known_senders():
    scheduler, _ = run(trace_of(periodic("gas", "ble", 10, 5, 600)), until=600)
    for number in range(2 * MOST_SENDERS):
        scheduler.heard(Sighting(f"phone-{number}", "ble", 600 + number / MOST_SENDERS, 0.001))
    assert scheduler.decide(602).until > 602
    assert len(scheduler.tracker.senders) == MOST_SENDERS
    assert scheduler.evictions == MOST_SENDERS + 1
    assert "gas" in scheduler.tracker.senders


def test_senders_that_passed_are_forgotten_after_two_days_and_a_known_one_is_not():
    scheduler, _ = run(trace_of(periodic("gas", "ble", 10, 5, 600)), until=600)
    for hour in range(1, 200):
        scheduler.heard(Sighting(f"phone-{hour}", "ble", 3600.0 * hour, 0.001))
    assert set(scheduler.tracker.senders) == {"gas", *(f"phone-{hour}" for hour in range(152, 200))}
    assert scheduler.evictions == 0


def test_passers_by_do_not_starve_the_search_for_named_sensors():
    rng, modes = random.Random(0), MODES[:3]
    passing = [Packet(rng.uniform(0, 14_400), f"phone-{number}", rng.choice(modes), 0.001) for number in range(160)]
    slow = [periodic(f"slow-{mode}", mode, 900, 3000 + 250 * number, 14_400) for number, mode in enumerate(modes)]
    trace = trace_of(passing, *slow, modes=modes)
    heard = run(trace, hints=[Hint(f"slow-{mode}", modes) for mode in modes])[1].heard
    assert min(share_heard(trace, heard, f"slow-{mode}", after_s=11_000) for mode in modes) == 1.0


def test_one_timed_sender_saves_its_peers_the_wait():
    scheduler = Scheduler(Trace([], MODES).rig(), "tracker")
    scheduler.listening("ble", 0)
    for sender, start, counter in (("first", 1.0, 0), ("peer", 40.0, 0), ("first", 78.7, 1)):
        scheduler.heard(Sighting(sender, "ble", start, 0.001, counter=counter))
        scheduler.decide(start + 0.001)
    (peer,) = scheduler.tracker.studied("peer", 80)
    assert (peer.readings, peer.best.period_s) == (1, pytest.approx(77.7))


def test_a_backlog_from_before_the_first_turn_does_no_harm():
    trace = trace_of(periodic("gas", "zigbee", 20, 5, 1200), periodic("dust", "ble", 30, 7, 1200))
    scheduler = Scheduler(trace.rig(), "tracker")
    for count in range(20):
        scheduler.heard(Sighting("gas", "zigbee", -0.1 + count / 1000, 0.004, counter=1000 + count))
    heard = replay(trace, scheduler).heard
    assert min(share_heard(trace, heard, sender, after_s=600) for sender in ("gas", "dust")) > 0.92


def test_it_chooses_spreading_factor_and_reader_power_within_a_power_budget():
    modes = (
        *(Mode(f"sf{factor}", "lora", "lora", 40) for factor in (7, 9, 12)),
        Mode("weak", "reader", "rfid", 500),
        Mode("strong", "reader", "rfid", 1000),
    )
    rng = random.Random(0)
    # Only full power reaches the tags, and that leaves nothing for LoRa.
    tags = [Packet(rng.uniform(0, 1800), f"tag-{number % 4}", "strong", 0.01) for number in range(400)]
    sensors = [periodic(f"gas-{number}", f"sf{9 + 3 * (number % 2)}", 30, 3 + 7 * number, 1800) for number in range(4)]
    trace = trace_of(tags, *sensors, modes=[mode.name for mode in modes])
    heard = replay(trace, Scheduler(Rig(modes, power_budget_mw=1000), "tracker")).heard
    assert min(share_heard(trace, heard, f"gas-{number}", after_s=900) for number in range(4)) > 0.9
    assert share_heard(trace, heard, "tag-0", after_s=900) > 0.6


def test_two_transceivers_go_to_the_channels_that_clash():
    modes = tuple(Mode(f"{radio}-ch{channel}", radio, "lora") for radio in "ab" for channel in range(3))
    clashing = [periodic("gas", "a-ch2", 20, 5, 1200), periodic("dust", "b-ch1", 20, 5, 1200)]
    trace = trace_of(*clashing, periodic("air", "a-ch0", 30, 12, 1200), modes=[mode.name for mode in modes])
    heard = replay(trace, Scheduler(Rig(modes), "tracker")).heard
    assert min(share_heard(trace, heard, sender, after_s=600) for sender in ("gas", "dust", "air")) > 0.92


def test_an_unknown_policy_is_refused():
    with pytest.raises(ValueError, match="choose one of pnn, tracker, rotation"):
        Scheduler(Trace([], MODES).rig(), "psychic")


@pytest.mark.parametrize(("hints", "doubted"), [((), True), ([Hint("lamp", ("rfid",))], False)], ids=["alone", "named"])
def test_silent_kinds_of_radio_give_way_unless_a_sensor_is_named_on_one(monkeypatch, hints, doubted):
    trace = trace_of(periodic("gas", "ble", 10, 5, 1200), modes=("ble", "lora-sf7", "rfid", "zigbee"))

    def still_expected():
        return run(trace, hints=hints)[0].tracker.by_name["zigbee"].undiscovered

    expected = still_expected()
    monkeypatch.setattr("modegate.agent.scheduling.search.ONE_KIND_ODDS", 0)
    assert (expected < still_expected() / 4) == doubted

import numpy as np
import pytest

from modegate.agent.scheduling.trace import Packet
from modegate.agent.simulation.modes import link_of
from modegate.agent.simulation.site import Interference, Place, Propagation, Senders, Site
from modegate.agent.simulation.traffic import simulate
from modegate.agent.simulation.tunnels import Routes, Tunnel
from modegate.drivers.settings import SettingError

CALM = Propagation(shadowing_db=0, fading_db=0)
ROADWAY = {"main": ((0, 0, 0), (1000, 0, 0), (2000, 0, 0)), "crosscut": ((1000, 0, 0), (1000, 500, 0))}


def view_of(site=None, **group):
    settings = {"modes": ("lora-sf7",), "period_s": (10,), "clock_error": 0, "jitter_s": 0} | group
    return simulate(Site(senders={"s": Senders(**settings)}, **{"propagation": CALM} | (site or {})))[0]


def trace_of(site=None, **group):
    return columns_of(view_of(site, **group))


def columns_of(view):
    packets = view.trace.packets
    columns = [[packet[index] for packet in packets] for index in range(len(Packet._fields))]
    return np.rec.fromarrays([*columns, view.trace.readings], names=[*Packet._fields, "reading"])


def test_a_steady_sender_keeps_its_period_and_counts_up():
    trace = trace_of()
    assert len(trace) == 360
    assert np.diff(trace.start) == pytest.approx(10, abs=0.002)
    assert set(np.diff(trace.counter) % 65536) == {1}


def test_jitter_stays_on_the_grid_and_wander_leaves_it():
    def off_grid(trace):
        return np.std(trace.start - 10 * np.arange(len(trace)))

    assert off_grid(trace_of(jitter_s=0.2)) == pytest.approx(0.2, rel=0.2)
    assert off_grid(trace_of(wander_s=0.2)) > 0.5


def test_a_sender_jumps_among_periods():
    assert set(np.round(np.diff(trace_of(period_s=(10, 30)).start))) == {10, 30}


def test_copies_and_retries_are_one_reading():
    trace = trace_of(copies=2, retry_chance=0.5)
    assert len(set(trace.reading)) == 360
    assert len(trace) == pytest.approx(3 * 360, rel=0.1)


def test_counters_skip_restart_and_arrive_out_of_order():
    assert len(trace_of(loss=0.5)) == pytest.approx(180, rel=0.2)
    assert (trace_of(restarts_per_hour=30).counter == 0).sum() > 10
    assert -1 in np.diff(trace_of(relay_delay_s=10).counter)


def test_a_network_in_phase_reports_within_its_window():
    start = trace_of(modes=("zigbee",), count=20, period_s=(60,), in_phase_s=3).start
    assert (np.diff(start) > 3).sum() <= 60


def test_senders_step_through_modes_or_move_to_another():
    stepping = trace_of(modes=("lora-sf7", "lora-sf8", "lora-sf9"))
    assert len(set(stepping.mode)) == 3 and list(stepping.mode[3:]) == list(stepping.mode[:-3])
    moving = trace_of(later_mode="lora-sf9", change_mode_s=(1800, 1800))
    assert list(moving.mode == "lora-sf9") == list(moving.start >= 1800)


def test_senders_appear_die_and_sleep_at_night():
    start = trace_of(appear_s=(600, 600), die_s=(1200, 1200)).start
    assert len(start) == 60 and 600 <= start[0] < start[-1] <= 1200
    start = trace_of({"start_hour": 21.5}, active_hours=(6, 22)).start
    assert 1790 <= start[-1] <= 1800


def test_a_crew_passes_the_reader_together_and_a_visit_is_one_reading():
    site = {"tunnels": ROADWAY, "gateways": {"g": Place(along_m=100)}}
    tags = {"modes": ("rfid",), "period_s": (0.2,), "counter": "visit", "speed_m_s": 1, "along_m": (0, 200)}
    trace = trace_of(site, count=2, crew=True, **tags)
    visits = trace[np.unique(trace.reading)]
    assert 5 < len(visits) < len(trace) / 20
    first, second = (visits.start[visits.sender == tag][:4] for tag in ("s-1", "s-2"))
    assert first == pytest.approx(second, abs=8)


def test_a_stronger_reader_reaches_further():
    trace = trace_of(modes=("rfid-15dbm", "rfid-26dbm"), mode_order="all", along_m=(4, 4))
    assert set(trace.mode) == {"rfid-26dbm"}


def test_addresses_come_and_go_and_are_never_named():
    view = view_of(modes=("ble",), address_life_s=900)
    assert len(set(columns_of(view).sender)) in (4, 5)
    assert not view.hints


def test_packets_that_overlap_destroy_each_other_unless_one_is_much_stronger():
    assert len(trace_of(count=2, in_phase_s=0, along_m=(50, 50))) == 0
    twins = {"modes": ("lora-sf7",), "period_s": (0.05,), "airtime_ms": 45, "clock_error": 0, "jitter_s": 0}
    senders = {"near": Senders(along_m=(1, 1), **twins), "far": Senders(along_m=(99, 99), **twins)}
    trace = columns_of(simulate(Site(senders=senders, duration_s=10, propagation=CALM))[0])
    assert list(trace.sender) == ["near"] * 200


def test_interference_silences_a_mode_for_a_while():
    spell = Interference(modes=("lora-sf7",), during_s=(600, 3000), noise_db=200)
    assert len(trace_of({"interference": (spell,)})) == 120


def test_a_signal_follows_the_tunnels_round_corners():
    routes = Routes({name: Tunnel(points) for name, points in ROADWAY.items()}, "main", 900)
    assert np.array(routes.to("main", np.array([0.0, 950, 1500]))).tolist() == [[900, 50, 600], [0, 0, 0]]
    assert np.array(routes.to("crosscut", np.array([200.0]))).tolist() == [[300], [1]]
    site = {"tunnels": ROADWAY, "gateways": {"g": Place(along_m=950)}}
    straight, bent = trace_of(site, along_m=(1050, 1050)), trace_of(site, tunnel="crosscut", along_m=(50, 50))
    assert (straight.rssi_dbm[0], bent.rssi_dbm[0]) == (-17 - 25 - 2, -17 - 25 - 2 - 12)


def test_gateways_have_their_own_views_of_the_same_readings():
    group = Senders(modes=("ble",), period_s=(30,), count=40, kind="gas", along_m=(0, 1000))
    gateways = {"west": Place(along_m=350), "east": Place(along_m=650)}
    west, east = simulate(Site(senders={"s": group}, tunnels=ROADWAY, gateways=gateways))
    both, in_west, in_east = np.intersect1d(west.reading_ids, east.reading_ids, return_indices=True)
    assert 0 < len(both) < min(len(west.reading_ids), len(east.reading_ids))
    assert list(columns_of(west).start[in_west]) == list(columns_of(east).start[in_east])
    assert east.position_m == (650, 0, 0)
    assert all(hint.kind == "gas" and 0 <= hint.position_m[0] <= 1000 for hint in west.hints)


def test_lora_airtime_follows_the_data_sheet_formula():
    assert [link_of(f"lora-sf{factor}").airtime_s for factor in (7, 9, 12)] == [0.0566, 0.1853, 1.3189]


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"modes": ("wifi",)}, "no known kind"),
        ({"modes": ("lora-sf3",)}, "sf7 to sf12"),
        ({"modes": ("ble", "rfid")}, "different radios"),
        ({"period_s": ()}, "never send"),
        ({"later_mode": "lora-sf9"}, "go together"),
        ({"tunnel": "shaft"}, "no tunnel 'shaft'"),
        ({"along_m": (0, 101)}, "100 m long"),
        ({"die_s": (5, 1)}, "smaller number first"),
        ({"count": 5000, "period_s": (0.1,)}, "the limit is"),
    ],
)
def test_a_site_that_cannot_work_is_refused(group, message):
    with pytest.raises(SettingError, match=message):
        trace_of(**group)

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.scheduling.rig import Hint, Mode, Rig, Sighting
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.state_vectors import FEATURES, StateVectors, normalised
from modegate.agent.scheduling.surroundings import SURROUNDINGS, UNKNOWN, surroundings

RIG = Rig((Mode("lora", "lora", "lora"), Mode("mesh", "mesh", "zigbee")), max_radios_on=1, position_m=(0, 0, -300))
GAS = Hint("gas", ("lora",), kind="Gas", position_m=(300, 400, -300))


@given(st.lists(st.floats(), min_size=len(FEATURES), max_size=len(FEATURES)))
def test_nothing_is_out_of_bounds_not_even_nan(quantities):
    assert (np.abs(normalised(quantities)) <= 1).all()


def test_each_features_middle_maps_to_zero():
    assert normalised(list(FEATURES.values())) == pytest.approx(np.zeros((1, len(FEATURES))))


def test_surroundings_count_the_sensors_within_300_m():
    hints = [GAS, Hint("near", (), position_m=(300, 110, -300)), Hint("far", (), position_m=(300, 710, -300))]
    gas = dict(zip(SURROUNDINGS, surroundings(hints, RIG.position_m)["gas"], strict=True))
    assert (gas["neighbours"], gas["distance_m"], gas["air"], gas["ground"]) == (2, 501, True, False)


def test_surroundings_do_not_depend_on_the_sites_origin():
    moved = replace(GAS, position_m=(1e6 + 300, 400, 0))
    assert surroundings([moved], (1e6, 0, 0)) == surroundings([GAS], RIG.position_m)


def test_a_sensor_with_only_a_name_differs_from_an_unknown_one_only_in_that():
    assert surroundings([Hint("bare", ())], None)["bare"][1:] == UNKNOWN[1:]


def features_of_gas(hints):
    """After four readings, 30 s apart."""
    scheduler = Scheduler(RIG, "tracker", hints=hints)
    scheduler.listening("lora", 0.0)
    for count in range(4):
        scheduler.heard(Sighting("gas", "lora", 1.0 + 30 * count, 0.1, -90.0, count, 3.0))
        (track,) = scheduler.tracker.tracks(2.0 + 30 * count)
    searches = [traffic.discovery for traffic in scheduler.tracker.traffic]
    state = StateVectors(RIG, hints).encode(92.0, [track.rows[0], *searches])[0]
    return {name: middle * ((1 + x) / (1 - x)) ** 2 for (name, middle), x in zip(FEATURES.items(), state, strict=True)}


def test_each_quantity_stands_under_its_name():
    features = features_of_gas([GAS, Hint("silent", ("lora", "mesh"), priority=4.0)])
    expected = {
        "window": 1,
        "period_s": 30,
        "priority": 3,
        "later_readings": 3,
        "distance_m": 501,
        "lora": 1,
        "zigbee": 0,
    }
    expected |= {"listened_s": 92, "found": 1, "named_unheard": 4, "named_unheard_here": 2, "modes": 2}
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_without_a_yaml_the_surroundings_are_unknown():
    features = features_of_gas([])
    assert [features[name] for name in SURROUNDINGS] == pytest.approx(UNKNOWN)

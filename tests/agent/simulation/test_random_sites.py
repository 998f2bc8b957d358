import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.simulation.random_sites import HELD_OUT_SEEDS, TRAFFIC_KINDS, held_out_site, random_site
from modegate.agent.simulation.traffic import simulate


def test_the_held_out_sites_are_the_ones_that_the_figures_rest_on():
    traces = [simulate(held_out_site(seed))[0].trace for seed in HELD_OUT_SEEDS]
    assert len(traces) == 50
    assert min(len({packet.mode for packet in trace.packets}) for trace in traces) >= 4
    assert sum(len(trace.packets) for trace in traces) == 289994


def test_training_does_not_draw_a_held_out_site_from_the_same_seed():
    held_out = {held_out_site(seed).seed for seed in HELD_OUT_SEEDS}
    assert not held_out & {random_site(seed, kind).seed for seed in HELD_OUT_SEEDS for kind in TRAFFIC_KINDS}


@given(st.integers(0, 2**40), st.sampled_from(TRAFFIC_KINDS), st.floats(1, 4000), st.integers(1, 3))
def test_every_seed_gives_a_sound_site_and_always_the_same(seed, kind, duration_s, gateways):
    views, again = (simulate(random_site(seed, kind, duration_s, gateways)) for _ in range(2))
    assert len(views) == gateways
    for view, twin in zip(views, again, strict=True):
        assert view.trace.packets == twin.trace.packets
        start = [packet.start for packet in view.trace.packets]
        assert (np.diff(start, prepend=0, append=duration_s + 0.001) >= 0).all()
        assert all(set(hint.modes) <= set(view.trace.modes) for hint in view.hints)

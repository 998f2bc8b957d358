import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from modegate.agent.federation.differences import LEVELS, compress, expand, most_bytes
from modegate.agent.federation.progressive import to_model, to_network
from support.networks import random_network, random_rows


@given(arrays(np.float32, st.integers(1, 400), elements=st.floats(-1e6, 1e6, width=32)))
def test_the_error_is_at_most_half_a_step(difference):
    content = compress(difference)
    assert len(content) <= most_bytes(difference.size)
    step = np.abs(difference).max() / LEVELS
    assert np.abs(expand(content, difference.size) - difference).max() <= 0.5001 * step + 1e-36


def test_a_difference_is_under_a_seventh_of_its_floats():
    difference = np.random.default_rng(0).normal(size=20_000).astype(np.float32)
    assert len(compress(difference)) < difference.nbytes / 7


def test_a_progressive_network_is_the_same_after_the_trip():
    network, rows = random_network(3), random_rows(20)
    assert np.array_equal(to_network(to_model(network, 1)).outputs(rows), network.outputs(rows))

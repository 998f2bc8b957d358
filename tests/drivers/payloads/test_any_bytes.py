"""What holds for every format, whatever is on the air."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.drivers.registry import FORMATS
from support.payloads import decode_safely, samples

SAMPLES = samples()
EDITS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 4), st.binary(max_size=4)), max_size=4)


def test_every_format_has_a_sample_that_fits():
    assert set(FORMATS.built_in) <= set(SAMPLES)
    assert all(decode_safely(*sample) for sample in SAMPLES.values())


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=EDITS, noise=st.binary(max_size=300))
def test_bytes_give_publishable_values_or_a_misfit(name, edits, noise):
    payload, packet = SAMPLES[name]
    data = bytearray(packet.data)
    for at, size, new in edits:
        data[at % len(packet.data) : at % len(packet.data) + size] = new
    for sent in (bytes(data), noise, packet.data[: len(noise)]):
        decode_safely(payload, replace(packet, data=sent))

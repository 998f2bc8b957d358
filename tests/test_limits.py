import pytest

from support.oversized import FILES, LIVE, capped_gateway, refuse_file


@pytest.mark.parametrize("limit", FILES)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(limit, tmp_path):
    refuse_file(limit, tmp_path)


async def test_a_gateway_under_a_memory_cap_refuses_what_is_past_its_limits_and_goes_on(tmp_path):
    async with capped_gateway(tmp_path) as bench:
        for send in LIVE:
            await send(bench)

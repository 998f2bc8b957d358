import pytest

from support.gateway import Bench
from support.mosquitto import Mosquitto, Subscriber


@pytest.fixture
async def bench(tmp_path):
    async with Bench(tmp_path / "bench") as bench:
        yield bench


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscriber:
        yield subscriber

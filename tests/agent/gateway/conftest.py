import pytest


@pytest.fixture
async def lora(bench):
    """The bench with one LoRa module and one named gas sensor."""
    await bench.add_radio("lora", "rak3172", payload="gas-node")
    bench.settings["sensors"] = {"ch4-return": {"radio": "lora", "address": 12}}
    return bench

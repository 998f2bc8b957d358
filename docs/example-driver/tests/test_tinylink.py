from modegate.drivers.simulated.contract import DriverContract


class TestContract(DriverContract):
    driver = "tinylink"


async def test_cable_loss_is_made_up_for(start_bench):
    bench = await start_bench("tinylink", cable_loss_db=3)
    await bench.open()
    await bench.listen()
    assert (await bench.hear()).rssi_dbm == -70 + 3

import asyncio
import hashlib
import signal
import subprocess
import sys
import uuid
from contextlib import closing, suppress

import pytest

from modegate.agent.gateway import director, supervisor
from modegate.agent.service import sd_notify
from modegate.agent.service.tasks import keep_running, stop
from modegate.drivers.rak3172 import Rak3172
from support.gateway import delivered, gas, radio_state
from support.mosquitto import free_port
from support.systemd import NotifySocket
from support.waiting import eventually

MODES = {"near": {"frequency_mhz": 868.1, "spreading_factor": 7}}


@pytest.fixture
def systemd(monkeypatch):
    with closing(NotifySocket(monkeypatch, f"@modegate-test-{uuid.uuid4().hex}", watchdog_s=0.4)) as link:
        yield link


@pytest.fixture
async def lora(bench):
    bench.settings |= {"schedule": {"policy": "tracker"}, "page": {"enabled": False}}
    return await bench.add_radio("lora", "rak3172", payload="gas-node", modes=MODES)


async def reload_command(bench):
    command = [sys.executable, "-m", "modegate", "reload", "--config", bench.folder / "gateway.yaml"]
    return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)


async def test_a_missing_module_and_broker_are_shown_but_are_no_hang(bench, lora, systemd):
    bench.settings["radios"]["spare"] = {"driver": "rylr", "port": str(bench.folder / "unplugged")}
    bench.settings["mqtt"] = {"host": "127.0.0.1", "port": free_port()}
    async with bench.process() as process:
        line = await systemd.status_with("radio spare:")
        await systemd.status_with("face-3: 1 of 2 radios working")
        fed = len(systemd.values("WATCHDOG"))
        await eventually(lambda: len(systemd.values("WATCHDOG")) > fed + 2)
        process.terminate()
        await process.wait()
        await eventually(lambda: systemd.values("STOPPING"))
    assert "does not exist" in line and "broker:" in line
    assert "READY" in systemd.messages[0]
    assert process.returncode == 0


async def test_a_wrong_file_at_the_start_is_named_in_the_status(bench, lora, systemd):
    bench.settings["radios"]["lora"]["driver"] = "rak3127"
    async with bench.process() as process:
        assert await process.wait() == 2
    await systemd.status_with("Did you mean 'rak3172'?")
    assert not systemd.values("READY")


async def test_reloads_lose_no_reading_and_a_bad_file_changes_nothing(bench, lora, broker, subscriber, systemd):
    bench.use_broker(broker)
    sent = 0

    async def transmit():
        nonlocal sent
        while True:
            bench.transmit("lora", gas(sent := sent + 1), "near")
            await asyncio.sleep(0.02)

    async def next_sensor():
        readings = await delivered(subscriber, sent + 1)
        return readings[-1]["sensor"]

    async with bench.process() as process:
        await systemd.status_with("1 of 1")
        await bench.listening()
        sending = asyncio.create_task(transmit())
        assert await next_sensor() == "lora-12"

        bench.settings["sensors"] = {"ch4-return": {"radio": "lora", "address": 12}}
        digest = hashlib.sha256(bench.write().read_bytes()).hexdigest()
        good = await reload_command(bench)
        assert good.returncode == 0 and digest[:12] in good.stdout
        assert await next_sensor() == "ch4-return"

        bench.settings["sensors"] = {"renamed": {"radio": "lorra", "address": 12}}
        bench.write()
        bad = await reload_command(bench)
        assert bad.returncode == 1 and "sensors.renamed.radio" in bad.stderr and "earlier settings" in bad.stderr
        assert await next_sensor() == "ch4-return"
        assert "sensors.renamed.radio" in bench.log.read_text()
        await systemd.status_with("sensors.renamed.radio")
        status = await eventually(lambda: [it for it in subscriber.json("modegate/+/status") if it["reload_error"]])
        assert status[0]["config_sha256"] == digest

        bench.settings["sensors"]["renamed"]["radio"] = "lora"
        bench.write()
        process.send_signal(signal.SIGHUP)
        await eventually(lambda: len(systemd.values("READY")) == 4)
        assert await next_sensor() == "renamed"
        assert "renamed" not in systemd.values("STATUS")[-1]

        await stop([sending])
        assert [it["counter"] for it in await delivered(subscriber, sent)] == list(range(1, sent + 1))
    assert len(systemd.values("RELOADING")) == 3


async def test_what_a_reload_cannot_change_is_refused(bench, lora, systemd):
    async with bench.process():
        await systemd.status_with("face-3")
        for change in ({"gateway": "face-4"}, {"state_dir": "elsewhere"}):
            bench.settings |= change
            bench.write()
            result = await reload_command(bench)
            assert result.returncode == 1 and "restart" in result.stderr.lower()


async def test_a_stop_during_a_reload_is_clean(bench, lora, systemd):
    async with bench.process() as process:
        await systemd.status_with("face-3")
        process.send_signal(signal.SIGHUP)
        await eventually(lambda: systemd.values("RELOADING"))
        process.terminate()
        assert await process.wait() == 0
        await eventually(lambda: systemd.values("STOPPING"))
    assert "Traceback" not in bench.log.read_text()


async def starves_the_watchdog(gateway, systemd, cause):
    informing = keep_running("systemd", lambda: sd_notify.keep_informed(str, gateway.context.director.stuck))
    await systemd.status_with(cause)
    fed, said = len(systemd.values("WATCHDOG")), len(systemd.messages)
    await eventually(lambda: len(systemd.messages) > said + 2)
    await stop([informing])
    return len(systemd.values("WATCHDOG")) == fed


async def test_a_scheduler_that_no_longer_decides_starves_the_watchdog(bench, lora, systemd, monkeypatch):
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        assert gateway.context.director.stuck() is None
        monkeypatch.setattr(director, "OVERDUE_S", 0.05)
        monkeypatch.setattr(gateway.context.director.scheduler, "decide", lambda now: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            gateway.context.director.decide()
        assert await starves_the_watchdog(gateway, systemd, "decision is overdue")


async def test_a_driver_that_ignores_its_timeout_starves_the_watchdog(bench, lora, systemd, monkeypatch):
    released = asyncio.Event()

    async def open_stubbornly(_):
        while not released.is_set():
            with suppress(asyncio.CancelledError):
                await released.wait()
        raise asyncio.CancelledError

    monkeypatch.setattr(Rak3172, "open", open_stubbornly)
    monkeypatch.setattr(supervisor, "CALL_TIMEOUT_S", 0.05)
    monkeypatch.setattr(director, "OVERDUE_S", 0.05)
    async with bench.gateway() as gateway:
        try:
            assert await starves_the_watchdog(gateway, systemd, "radio lora hangs")
        finally:
            released.set()

import json

from prometheus_client.parser import text_string_to_metric_families

from support.browser import DESKTOP, PHONE, chromium
from support.field import HOSTILE, gas_site, get, hear, run
from support.gateway import gas, radio_state
from support.waiting import eventually


async def test_the_page_in_a_browser(bench, tmp_path):
    await gas_site(bench, **{"ch4-return": {}, HOSTILE: {}, "回风巷": {}})
    origin = f"http://127.0.0.1:{bench.settings['page']['port']}/"
    async with chromium(tmp_path / "browser") as browser:
        async with bench.gateway() as gateway:
            gateway.context.status_parts.append(lambda: {"entropy": 0.314, "round": {"number": 7, "state": "idle"}})
            await hear(bench, gateway, 1, 2, 5, gas(1, 13), {"id": "<b>x</b>", "note": "<script>window.hit=1</script>"})
            await browser.open(origin)
            text = await browser.showing("<script>window.hit=1</script>")
            for expected in (
                "0.42 %",
                "50%",
                '<img src=x onerror="window.hit=1">/+#\\u001b',
                "回风巷",
                "Round\n7",
                "0.31",
            ):
                assert expected in text
            assert await browser.evaluate("!window.hit && !document.querySelector('main img, main script')")

            await hear(bench, gateway, gas(6, hundredths=117))
            await browser.showing("1.17 %")
            await browser.until("[...document.querySelectorAll('#timeline path')].every(p => p.getAttribute('d'))")
            for width in (PHONE, DESKTOP):
                await browser.resize(width)
                assert await browser.evaluate("document.documentElement.scrollWidth") == width
            assert browser.errors == []
            assert all(url.startswith(origin) for url in browser.requests)
        await browser.showing("Nothing below is current")


async def test_metrics_are_read_by_prometheus_own_parser(bench):
    await gas_site(bench, **{"ch4": {}, HOSTILE: {}, "fast": {"period_s": 0.1}})
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 1, 3, gas(1, 13, 0), gas(1, 14), gas(1, 99))
        await eventually(lambda: gateway.status()["sensor_states"].get("ok") == 2)
        _, text, _ = await get(bench.settings["page"]["port"], "/metrics")
    samples = {
        (sample.name.removeprefix("modegate_"), sample.labels.get("sensor", "")[:6]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["readings_total", ""] == samples["backlog_readings", ""] == 5
    assert samples["sensor_coverage_ratio", "ch4"] == 0.5
    values = {sensor: value for (name, sensor), value in samples.items() if name == "sensor_value"}
    assert values == {"ch4": 0.42, "=cmd()": 0}, "neither an old value nor a stranger's"
    assert all(line.isprintable() for line in text.split("\n"))


async def test_health_follows_the_radio(bench):
    await gas_site(bench)
    port = bench.settings["page"]["port"]
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        assert (await get(port, "/healthz"))[:2] == (200, "ok\n")
        await bench.emulators["lora"].inject("unplug")
        await radio_state(gateway, "lora", "failed")
        status, body, _ = await get(port, "/healthz")
        assert (status, body[:11]) == (503, "radio lora:")


async def test_secrets_appear_nowhere(bench, broker, subscriber, caplog):
    caplog.set_level("DEBUG", "modegate")
    password, key = "hunter2-hunter2", "2b7e151628aed2a6abf7158809cf4f3c"
    await gas_site(bench, ch4={})
    (bench.folder / "password").write_text(password)
    (bench.folder / "keys").write_text(f"26011BDA {key} {key}\n")
    bench.settings["payloads"]["wan"] = {"format": "lorawan", "keys": "keys", "payload": "gas-node"}
    bench.settings["radios"]["lora"]["payload"].append("wan")
    bench.settings["home_assistant"] = True
    bench.use_broker(broker, username="face-3", password_file="password")
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 1, bytes.fromhex("40da1b012600010001aabbccdd11223344"))
        await eventually(lambda: len(subscriber.readings()) == 2)
        paths = ("/status.json", "/senders.json", "/metrics", "/healthz")
        shown = [(await get(bench.settings["page"]["port"], path))[1] for path in paths]
        shown += [await run(bench, *command) for command in (["status", "--json"], ["export"])]
    assert json.loads(shown[0])["broker"]["connected"]
    everything = f"{shown} {subscriber.messages} {caplog.text}".lower()
    assert password not in everything
    assert key not in everything

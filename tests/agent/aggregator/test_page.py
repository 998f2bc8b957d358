from support.browser import DESKTOP, PHONE, chromium
from support.mosquitto import free_port


async def test_the_page_shows_the_fleet_and_fits_a_phone(fleet, tmp_path, monkeypatch):
    markup = "<img src=x onerror=alert(1)>"
    monkeypatch.setattr("modegate.agent.federation.participant.__version__", markup)
    fleet.settings["page"] = {"port": (port := free_port())}
    async with fleet.aggregator(), chromium(tmp_path) as browser:
        await fleet.meet_new_task(fleet.gateways)
        await fleet.ask("restore", version=None, pin=True)
        for width in (PHONE, DESKTOP):
            await browser.open(f"http://127.0.0.1:{port}/", width)
            for text in ("矿-1", "pinned", markup):
                await browser.showing(text)
            assert await browser.evaluate("document.documentElement.scrollWidth") <= width
            assert await browser.evaluate("document.images.length") == 0
        assert not browser.errors

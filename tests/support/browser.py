"""Headless Chromium, driven over its DevTools pipe. It can reach nothing but loopback."""

import asyncio
import base64
import itertools
import json
import os
import shutil
import socket
from contextlib import asynccontextmanager

from .waiting import PATIENCE_S

PHONE, DESKTOP = 390, 1200
_FLAGS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions", "--no-proxy-server"),
    *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"),
)


class Browser:
    def __init__(self, reader, writer):
        #: Exceptions, refusals by the content security policy, and failed loads.
        self.errors = []
        self.requests = []
        self._reader, self._writer = reader, writer
        self._numbers = itertools.count(1)
        self._session = {}

    async def attach(self):
        target = await self.call("Target.createTarget", url="about:blank")
        self._session = await self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            await self.call(f"{domain}.enable")

    async def call(self, method, **params):
        number = next(self._numbers)
        self._writer.write(
            json.dumps({"id": number, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        async with asyncio.timeout(2 * PATIENCE_S):
            while (message := json.loads((await self._reader.readuntil(b"\0"))[:-1])).get("id") != number:
                self._note(message.get("method"), message.get("params"))
        assert "error" not in message, message
        return message["result"]

    async def resize(self, width, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        await self.call("Emulation.setDeviceMetricsOverride", **size)

    async def open(self, url, width=DESKTOP):
        await self.resize(width)
        await self.call("Page.navigate", url=url)

    async def evaluate(self, expression):
        return (await self.call("Runtime.evaluate", expression=expression, returnByValue=True))["result"].get("value")

    async def until(self, expression):
        async with asyncio.timeout(PATIENCE_S):
            while not (value := await self.evaluate(expression)):
                await asyncio.sleep(0.05)
        return value

    async def showing(self, text):
        """Wait for this text, and return all of the page's."""
        return await self.until(f"document.body?.innerText.includes({json.dumps(text)}) && document.body.innerText")

    async def screenshot(self, path):
        size = (await self.call("Page.getLayoutMetrics"))["cssContentSize"]
        shot = await self.call("Page.captureScreenshot", captureBeyondViewport=True, clip=size | {"scale": 1})
        path.write_bytes(base64.b64decode(shot["data"]))

    def _note(self, event, details):
        if event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(details)


@asynccontextmanager
async def chromium(folder):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Debian's chromium"
    ours, theirs = socket.socketpair()
    environment = (
        os.environ | {"HOME": str(folder)} | {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
    )
    with theirs:  # Chromium reads descriptor 3 and writes 4
        process = await asyncio.create_subprocess_exec(
            *("sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null >/dev/null 2>&1', "sh"),
            *(program, *_FLAGS, f"--user-data-dir={folder}"),
            stdin=theirs,
            env=environment,
        )
    reader, writer = await asyncio.open_connection(sock=ours, limit=2**26)
    try:
        browser = Browser(reader, writer)
        await browser.attach()
        yield browser
    finally:
        writer.close()  # which makes it quit
        await process.wait()

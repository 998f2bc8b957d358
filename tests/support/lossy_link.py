"""A TCP relay on loopback that can silently drop everything."""

import asyncio
from contextlib import suppress


class LossyLink:
    """A connection that has lost bytes stays open and mute for ever, as behind a router that forgot it."""

    def __init__(self, target_port):
        self.dropping = False
        self._target_port = target_port
        self._relays = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader, writer):
        self._relays.add(relay := asyncio.create_task(self._relay(reader, writer)))
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, near_reader, near_writer):
        dead, writers = False, [near_writer]

        async def copy(reader, writer):
            nonlocal dead
            with suppress(OSError):
                while data := await reader.read(65536):
                    if not (dead := dead or self.dropping):
                        writer.write(data)
            if not dead:
                writer.close()

        try:
            with suppress(OSError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
                writers.append(far_writer)
                await asyncio.gather(copy(near_reader, far_writer), copy(far_reader, near_writer))
        finally:
            for writer in writers:
                writer.close()

import asyncio
import socket
from collections import Counter

import pytest

from modegate.agent.service import tcp_server
from modegate.agent.service.http_server import Response, serve_http
from modegate.agent.service.page_settings import PageSettings
from modegate.agent.service.tasks import stop
from support.field import get
from support.mosquitto import free_port
from support.waiting import eventually

ROUTES = {"/": lambda: Response(b"hello"), "/large": lambda: Response(b"x" * 5_000_000)}


@pytest.fixture
def drops():
    return Counter()


@pytest.fixture
async def port(drops):
    port = free_port()
    serving = asyncio.create_task(serve_http(PageSettings(port=port), ROUTES, drops))
    await get(port, "/")
    yield port
    await stop([serving])


async def test_it_only_reads(port):
    status, body, headers = await get(port, "/?any=thing")
    assert (status, body) == (200, "hello")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert (await get(port, "/", "HEAD"))[:2] == (200, "")
    assert (await get(port, "/", "POST"))[0] == 405
    assert (await get(port, "/../http_server.py"))[0] == 404


async def test_a_large_answer_arrives_whole(port):
    assert len((await get(port, "/large"))[1]) == 5_000_000


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("[::1]:8470", 200), ("site.example", 403), ("127.0.0.1.site.example:8470", 403)],
)
async def test_on_loopback_it_answers_to_no_foreign_name(port, host, status):
    assert (await get(port, "/", Host=host))[0] == status


@pytest.mark.parametrize(("sent", "status"), [(b"\x16\x03\r\n\r\n", b"400"), (b"GET /" + b"a" * 17_000, b"431")])
async def test_what_is_not_a_request_is_refused(port, sent, status):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(sent)
    assert (await reader.readline()).split()[1] == status
    writer.close()


async def test_idle_connections_lock_nobody_out(port, drops):
    idle = [await asyncio.open_connection("127.0.0.1", port) for _ in range(tcp_server.MAX_CLIENTS + 3)]
    assert (await get(port, "/"))[0] == 200
    assert drops["page_client"] == 4
    assert await idle[0][0].read() == b""
    for _, writer in idle:
        writer.close()


async def test_a_taken_port_is_logged_once_and_taken_over_when_free(monkeypatch, caplog):
    monkeypatch.setattr(tcp_server, "RETRY_S", 0)
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        serving = asyncio.create_task(serve_http(PageSettings(port=port), ROUTES, Counter()))
        await eventually(lambda: caplog.records)
    assert (await get(port, "/"))[0] == 200
    assert caplog.text.count("Address already in use") == 1
    await stop([serving])

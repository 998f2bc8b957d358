"""A read-only web server: GET and HEAD, one request a connection, nothing taken from the request but its path."""

import asyncio
import inspect
import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from .page_settings import PageSettings
from .tcp_server import serve_tcp

EXCHANGE_S = 10.0

_REQUEST_LINE = re.compile(r"([A-Z]+) (/[^ ?]*)\S* HTTP/1\.[01]\r\n")
_HOST = re.compile(r"^host:(.*)$", re.IGNORECASE | re.MULTILINE)
# Another site's script can reach loopback only under a name of its own (DNS rebinding).
_LOCAL_HOST = re.compile(r"(localhost|[0-9.]+|\[[0-9a-f:.]+\])(:[0-9]+)?", re.IGNORECASE)
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = (
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options: nosniff",
    "Cross-Origin-Resource-Policy: same-origin",
    "Cache-Control: no-store",
    "Allow: GET, HEAD",
    "Connection: close",
)


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str = "text/plain"
    status: HTTPStatus = HTTPStatus.OK


Route = Callable[[], Response | Awaitable[Response]]


def json_response(data: Any) -> Response:
    return Response(json.dumps(data, separators=(",", ":")).encode(), "application/json")


def health_response(problems: Sequence[str]) -> Response:
    if problems:
        return Response("\n".join([*problems, ""]).encode(errors="replace"), status=HTTPStatus.SERVICE_UNAVAILABLE)
    return Response(b"ok\n")


def page_routes(html: Path, *assets: Path) -> dict[str, Route]:
    """`html` at `/`, and under their own names its assets and the shared page.css and page.js."""
    shared = Path(__file__).with_name("page.css"), Path(__file__).with_name("page.js")
    files = {"/": html} | {f"/{path.name}": path for path in (*shared, *assets)}
    return {url: partial(_file_response, path) for url, path in files.items()} | {"/favicon.ico": lambda: Response(b"")}


async def serve_http(settings: PageSettings, routes: Mapping[str, Route], drops: Counter[str]) -> None:
    """Runs until cancelled, unless the page is not enabled."""
    on_loopback = ip_address(settings.host).is_loopback

    async def respond(head: str) -> Response:
        if not (request := _REQUEST_LINE.match(head)):
            return _refusal(HTTPStatus.BAD_REQUEST)
        if on_loopback and not all(_LOCAL_HOST.fullmatch(host.strip()) for host in _HOST.findall(head)):
            return Response(b"Open this page as localhost or 127.0.0.1.\n", status=HTTPStatus.FORBIDDEN)
        if request[1] not in ("GET", "HEAD"):
            return _refusal(HTTPStatus.METHOD_NOT_ALLOWED)
        if request[2] not in routes:
            return _refusal(HTTPStatus.NOT_FOUND)
        response = routes[request[2]]()
        return await response if inspect.isawaitable(response) else response

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(EXCHANGE_S):
            try:
                head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                response = await respond(head)
            except asyncio.LimitOverrunError:
                head, response = "", _refusal(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
            writer.write(_head_of(response) + (b"" if head.startswith("HEAD ") else response.body))
            await writer.drain()

    if settings.enabled:
        await serve_tcp("page", settings.host, settings.port, converse, drops)


def _file_response(path: Path) -> Response:
    return Response(path.read_bytes(), _TYPES[path.suffix])


def _refusal(status: HTTPStatus) -> Response:
    return Response(f"{status.phrase}\n".encode(), status=status)


def _head_of(response: Response) -> bytes:
    lines = (
        f"HTTP/1.1 {response.status.value} {response.status.phrase}",
        f"Content-Type: {response.content_type}; charset=utf-8",
        f"Content-Length: {len(response.body)}",
        *_HEADERS,
    )
    return "\r\n".join((*lines, "", "")).encode()

"""Serves the status page, its data, the metrics and the health check."""

from functools import partial
from pathlib import Path

from ...service.http_server import Response, Route, health_response, json_response, page_routes, serve_http
from ...service.text import printable
from ..context import Context
from ..reading import to_json
from .metrics import gateway_metrics
from .overview import described_senders, overview, problems
from .timeline import Timeline


async def serve_page(context: Context) -> None:
    timeline, folder = context.shared(Timeline), Path(__file__).parent
    routes: dict[str, Route] = {
        **page_routes(folder / "gateway.html", folder / "gateway.css", folder / "gateway.js"),
        "/status.json": lambda: json_response(overview(context) | {"timeline": timeline.describe()}),
        "/senders.json": partial(_senders, context),
        "/metrics": partial(gateway_metrics, context),
        "/healthz": lambda: health_response([printable(problem) for problem in problems(context.status())]),
    }
    with context.observing(timeline.note):
        await serve_http(context.config.watch.page, routes, context.drops)


async def _senders(context: Context) -> Response:
    parts = [to_json(batch)[1:-1] async for batch in described_senders(context, recent=True)]
    return Response(b"[%b]" % b",".join(parts), "application/json")

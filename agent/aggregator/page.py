"""The fleet's page, metrics and health check."""

from collections import Counter
from pathlib import Path

from ..service.http_server import Response, Route, health_response, json_response, page_routes
from ..service.metrics import Metrics
from . import views
from .rounds import Rounds

SHOWN_ROUNDS = 30
SHOWN_MODELS = 10


def routes(rounds: Rounds) -> dict[str, Route]:
    def everything() -> Response:
        history = {"rounds": views.latest_rounds(rounds, SHOWN_ROUNDS), "models": rounds.store.models(SHOWN_MODELS)}
        return json_response(views.status(rounds) | history)

    here = Path(__file__)
    return page_routes(here.with_name("fleet.html"), here.with_name("fleet.js")) | {
        "/status.json": everything,
        "/healthz": lambda: health_response(views.problems(rounds)),
        "/metrics": lambda: _metrics(rounds),
    }


def _metrics(rounds: Rounds) -> Response:
    state, model, gateways = rounds.coordinator.state, rounds.coordinator.model, views.gateways(rounds)
    metrics = Metrics()
    metrics.add("fleet_broker_connected", "Whether the broker is connected.", rounds.session.connection is not None)
    metrics.add("fleet_rounds_total", "Rounds begun.", state.round.number)
    metrics.add("fleet_model_version", "The version of the fleet's model.", model.version)
    metrics.add("fleet_model_columns", "Its columns.", len(model.columns))
    metrics.add("fleet_model_pinned", "Whether it is pinned.", state.pinned)
    for standing, count in Counter(gateway["standing"] for gateway in gateways).items():
        metrics.add("fleet_gateways", "Gateways by their standing.", count, standing=standing)
    for reason, count in state.refused.items():
        metrics.add("fleet_refused_total", "Messages from gateways that were refused.", count, reason=reason)
    for reason, count in rounds.drops.items():
        metrics.add("fleet_dropped_total", "What the aggregator dropped.", count, reason=reason)
    if rounds.config.settings.budget:
        metrics.add("fleet_spent_seconds", "Of the time budget, on this task.", state.accounts.spent_s)
        metrics.add("fleet_spent_joules", "Of the energy budget, on this task; modelled.", state.accounts.spent_j)
    for it in gateways:
        metrics.add("fleet_entropy", "A gateway's latest mean entropy, in nats.", it.get("entropy"), gateway=it["name"])
        metrics.add("fleet_updates_total", "A gateway's accepted updates.", it["accepted"], gateway=it["name"])
    return metrics.response()

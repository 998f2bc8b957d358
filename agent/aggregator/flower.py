"""Both ends of a Flower federation of sites. Flower's processes import this; the aggregator never does."""

import logging
import time
from pathlib import Path

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Error, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from ..federation import sites
from ..federation.model import Column, Model
from ..federation.progressive import grow
from ..service.control_client import ask
from ..service.errors import UserError
from ..service.files import write_state

log = logging.getLogger("flwr")
client = ClientApp()
server = ServerApp()


def _to_records(model: Model) -> RecordDict:
    arrays = {
        f"{index}/{name}": Array(np.asarray(weights))
        for index, column in enumerate(model.columns)
        for name, weights in column.weights.items()
    }
    about = {"tasks": [it.task for it in model.columns], "layout": model.layout, "trainable": model.trainable}
    return RecordDict({"arrays": ArrayRecord(arrays), "model": ConfigRecord(about)})


def _to_model(content: RecordDict) -> Model:
    about, arrays = content["model"], content["arrays"]
    columns = tuple(
        Column(task, {key.partition("/")[2]: it.numpy() for key, it in arrays.items() if key.startswith(f"{index}/")})
        for index, task in enumerate(about["tasks"])
    )
    return Model(about["layout"], columns, trainable=about["trainable"])


def _ask_site(message: Message, context: Context) -> Message:
    folder = Path(str(context.node_config.get("state-dir", "/var/lib/modegate-aggregator")))
    offered, timeout_s = "arrays" in message.content, float(context.run_config["timeout-s"])
    rounds = int(context.run_config["site-rounds"]) if message.metadata.message_type == "train" else 0
    try:
        if offered:
            write_state(folder / sites.OFFER_NAME, sites.FORMAT, sites.to_json(_to_model(message.content)))
        (answer,) = ask(folder, "exchange", timeout_s=timeout_s, offered=offered, rounds=rounds)
    except (UserError, OSError) as error:
        return Message(Error(0, str(error)), reply_to=message)
    content = _to_records(sites.from_json(answer["model"]))
    content["metrics"] = MetricRecord({"num-examples": answer["samples"], "wants-column": int(answer["wants_column"])})
    return Message(content, reply_to=message)


client.train()(_ask_site)
client.query()(_ask_site)


def _ask_sites(grid: Grid, context: Context, kind: str, model: Model | None) -> list[sites.SiteResult]:
    while len(nodes := list(grid.get_node_ids())) < int(context.run_config["min-sites"]):
        time.sleep(1)
    messages = [Message(_to_records(model) if model else RecordDict(), node, kind) for node in nodes]
    results = []
    for reply in grid.send_and_receive(messages, timeout=float(context.run_config["timeout-s"])):
        if reply.has_error():
            log.warning("site %d took no part: %s", reply.metadata.src_node_id, reply.error.reason)
            continue
        metrics = reply.content["metrics"]
        results.append(sites.SiteResult(_to_model(reply.content), metrics["num-examples"], metrics["wants-column"] > 0))
    return results


def _federate(grid: Grid, context: Context) -> None:
    if not (results := _ask_sites(grid, context, "query", None)):
        raise RuntimeError("No site gave its model.")
    model, rng = sites.first_model(results), np.random.default_rng()
    for number in range(1, int(context.run_config["rounds"]) + 1):
        results = _ask_sites(grid, context, "train", model)
        model = sites.next_model(model, results, grow, rng)
        samples = sum(it.samples for it in results)
        log.info("round %d: %d sites, %d samples, %d columns", number, len(results), samples, len(model.columns))
    _ask_sites(grid, context, "query", model)  # or no site would get the last mean


server.main()(_federate)

"""The aggregator's YAML, with the files that it names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...drivers.settings import SettingError
from ...models.errors import ModelError
from ...models.files import SHIPPED, WEIGHTS_NAME
from ...models.weights import load_weights
from ..federation.key_files import read_key
from ..federation.model import Grow, Model
from ..federation.progressive import grow, to_column, to_model, to_network
from ..federation.signing import Signer
from ..scheduling.state_vectors import LAYOUT
from ..service.yaml_file import open_document
from .settings import AggregatorSettings

_MOST_COLUMNS = 16


@dataclass(frozen=True)
class Config:
    settings: AggregatorSettings
    signer: Signer
    #: The model that a fleet starts from.
    base: Model
    grow: Grow | None

    def can_run(self, model: Model) -> bool:
        """Whether its columns have the shapes that growing the base model gives."""
        network, rng = to_network(self.base), np.random.default_rng(0)
        while len(network.columns) < min(len(model.columns), _MOST_COLUMNS):
            network = network.grown("", rng)
        shapes = [to_column(it).shapes for it in network.columns]
        return [it.shapes for it in model.columns] == shapes[: len(model.columns)]


def load_config(path: Path) -> Config:
    """Raises `InputError` with file, line, key, cause and a suggestion."""
    document = open_document(path)
    settings = document.read(AggregatorSettings)
    with (document.child("mqtt") or document).blamed():
        settings.mqtt.credentials()
    with document.blamed():
        signer = Signer(read_key("signing_key", settings.signing_key, "secret"))
        try:
            network = load_weights((settings.model or SHIPPED) / WEIGHTS_NAME, LAYOUT)
        except ModelError as error:
            cause, _, advice = str(error).rpartition(". ")
            raise SettingError("model", cause, advice) from None
    return Config(settings, signer, to_model(network, LAYOUT), grow)


def summarise(config: Config) -> str:
    rules, (host, port) = config.settings.rounds, config.settings.mqtt.address
    lines = [
        f"The file is good. Broker {host}:{port}, state in {config.settings.state_dir}.",
        f"A round every {rules.every_s:g} s: {rules.gateways_per_round} gateways by {rules.selection} selection, "
        f"{rules.steps} steps each, and a quorum of {rules.quorum}.",
    ]
    if config.settings.budget or config.settings.contracts:
        lines.append("A budget or contracts steer the rounds. `modegate plan --config FILE` shows what they buy.")
    if not config.settings.mqtt.tls:
        lines.append("The link to the broker is not encrypted. `modegate fleet init` writes a set-up that is.")
    return "\n".join(lines)

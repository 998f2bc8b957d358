"""The keys of the aggregator's YAML."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from ...drivers.settings import About
from ..federation.economy.settings import BudgetSettings, ContractSettings
from ..federation.rules import Rules
from ..service.mqtt_settings import BrokerSettings
from ..service.page_settings import PageSettings


@dataclass(frozen=True, kw_only=True)
class FleetPageSettings(PageSettings):
    port: Annotated[int, About("The TCP port.", 1, 65535)] = 8471


@dataclass(frozen=True, kw_only=True)
class AggregatorSettings:
    mqtt: Annotated[BrokerSettings, About("The broker that the gateways use.")]
    signing_key: Annotated[Path, About("The signing.key that `modegate fleet init` wrote.")]
    state_dir: Annotated[Path, About("Where models and rounds are kept.")] = Path("/var/lib/modegate-aggregator")
    model: Annotated[Path | None, About("A folder from `modegate train` to build on. Default: the shipped model.")] = (
        None
    )
    rounds: Annotated[Rules, About("How rounds are run.")] = field(default_factory=Rules)
    budget: Annotated[BudgetSettings | None, About("Time and energy for each task. Default: no limit.")] = None
    contracts: Annotated[ContractSettings | None, About("Pay gateways' owners for training. Default: no pay.")] = None
    flower: Annotated[bool, About("Whether this is one site of a Flower federation, which then adds columns.")] = False
    keep_models: Annotated[int, About("How many of the latest models can be rolled back to.", 2, 100_000)] = 500
    keep_rounds: Annotated[int, About("How many rounds are kept on record.", 1, 1_000_000)] = 2000
    page: Annotated[FleetPageSettings, About("The fleet's page, metrics and health check.")] = FleetPageSettings()

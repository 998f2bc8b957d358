"""The budget and the menu as plain data, for the page and the command line."""

from dataclasses import asdict
from typing import Any

from ..federation.economy.accounts import Accounts
from .settings import AggregatorSettings


def economy(settings: AggregatorSettings, accounts: Accounts) -> dict[str, Any]:
    spending = settings.budget and {
        "time_s": settings.budget.time_s,
        "energy_j": settings.budget.energy_j,
        "spent_s": accounts.spent_s,
        "spent_j": accounts.spent_j,
        "rounds": accounts.rounds,
        "steps": accounts.steps,
        "estimates": dict(zip(("rho", "beta", "delta", "eta"), accounts.estimates, strict=False)),
        "paces": {name: asdict(pace) for name, pace in accounts.paces.items()},
    }
    menu = asdict(accounts.menu) if settings.contracts and accounts.menu else None
    obstacle = accounts.obstacle if settings.budget or settings.contracts else None
    typical = asdict(accounts.typical) if accounts.typical else None
    return {"budget": spending, "menu": menu, "typical_costs": typical, "obstacle": obstacle}

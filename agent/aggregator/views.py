"""The fleet as plain data, for the page and the command line."""

import time
from statistics import fmean
from typing import Any

from ... import __version__
from ..federation.state import RoundRecord
from .economy_views import economy
from .rounds import Rounds

#: This many rounds in a row without a quorum is ill health.
FAILED_ROUNDS = 3


def summary(ended: float, record: RoundRecord) -> dict[str, Any]:
    reports = record.reports.values()
    return {
        "number": record.number,
        "time": ended,
        "outcome": record.outcome,
        "version": record.version,
        "new_task": record.grew,
        "reports": len(reports),
        "mean_entropy": fmean(report.entropy for report in reports) if reports else None,
        "highest_entropy": max((report.entropy for report in reports), default=None),
        "chosen": record.chosen,
        "steps": record.steps,
        "accepted": record.accepted,
        "clipped": record.clipped,
        "declined": record.declined,
        "refused": record.refused,
    }


def latest_rounds(rounds: Rounds, count: int) -> list[dict[str, Any]]:
    return [summary(*found) for number in rounds.store.round_numbers(count) if (found := rounds.store.round(number))]


def gateways(rounds: Rounds) -> list[dict[str, Any]]:
    state, layout = rounds.coordinator.state, rounds.coordinator.model.layout
    before = rounds.store.round(state.round.number - 1)
    reports = (before[1].reports if before and state.phase == "reporting" else {}) | state.round.reports
    listed = []
    for name, member in sorted(state.members.items()):
        if member.last_round < state.round.number - (state.phase == "reporting"):
            standing = "away"
        elif member.layout != layout:
            standing = "other release"
        elif name not in reports:
            standing = "no report"
        else:
            standing = "surprised" if state.detector.is_surprised(name) else "ready"
        scores = reports[name]._asdict() if name in reports else {}
        listed.append(
            {"name": name, "standing": standing, "chosen": name in state.round.chosen, **vars(member), **scores}
        )
    return listed


def problems(rounds: Rounds) -> list[str]:
    if not rounds.session.connection:
        return [f"No connection to the broker: {rounds.session.error or 'connecting'}."]
    if rounds.drops["notice_refused"] and not rounds.coordinator.state.round.reports:
        return ["The broker refuses the aggregator's messages. Check its ACL."]
    if [it["outcome"] for it in latest_rounds(rounds, FAILED_ROUNDS)] == ["no_quorum"] * FAILED_ROUNDS:
        return [f"The last {FAILED_ROUNDS} rounds had no quorum. Check the gateways, or lower `rounds.quorum`."]
    accounts = rounds.coordinator.state.accounts
    if rounds.coordinator.economy and accounts.obstacle and not accounts.rounds:  # a budget that is spent is no fault
        return [accounts.obstacle]
    return []


def status(rounds: Rounds) -> dict[str, Any]:
    coordinator = rounds.coordinator
    state, model = coordinator.state, coordinator.model
    return {
        "release": __version__,
        "problems": problems(rounds),
        "round": {
            "number": state.round.number,
            "state": state.phase,
            "ends_in_s": max(round(coordinator.due - time.monotonic()), 0),
            "selection": coordinator.rules.selection,
        },
        "model": {"version": model.version, "columns": [it.task for it in model.columns], "pinned": state.pinned},
        "gateways": gateways(rounds),
        "refused": state.refused,
        "dropped": rounds.drops,
        **economy(rounds.config.settings, state.accounts),
    }

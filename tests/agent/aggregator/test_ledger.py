import asyncio
import csv
import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from modegate.agent.aggregator import ledger
from modegate.agent.aggregator.store import FILE_NAME, Store
from modegate.agent.cli import main
from modegate.agent.federation.coordinator import Effects
from modegate.agent.federation.economy.accounts import Credit
from modegate.agent.federation.state import State
from support.budgets import Hireling

FORMULA = "=HYPERLINK(1)"


async def test_a_paid_fleet_credits_each_update_once_through_a_kill_and_stops_at_its_budget(fleet, capsys):
    async def command(*words):
        assert await asyncio.to_thread(main, [*words, "--config", str(fleet.config)]) == 0
        return capsys.readouterr().out

    contracts = {"rewards_per_round": 5, "bonus_per_round": 1, "owners": {"north": ["face 3", "shaft"]}}
    fleet.settings |= {"contracts": contracts, "budget": {"time_s": 9000, "energy_j": 4}}
    slow = fleet.gateways[0]
    for gateway in fleet.gateways:
        gateway.learner = Hireling()
    async with fleet.aggregator() as aggregator:
        await asyncio.gather(fleet.hold_up(slow, "training"), fleet.show_new_task(fleet.gateways))
        await aggregator.kill()
        await aggregator.start()
        slow.hold_up(None)
        status = await fleet.until(lambda status: status["obstacle"])
        assert 3 < status["budget"]["spent_j"] <= 4 and not status["problems"]
        shown = await command("fleet", "status")
        assert all(text in shown for text in ("of 4.0 J (modelled)", "Menu: ", "No more training. Energy binds"))
        assert "10 ms a step and 200 ms to start (as the fleet reports)" in await command("plan")
        rows = json.loads(await command("fleet", "ledger", "--json"))
    updates = Counter()
    for row in rows:
        updates[row["owner"], row["gateway"]] += row["updates"]
    rounds = status["budget"]["rounds"]
    assert updates == {("north", "face 3"): rounds, ("north", "shaft"): rounds, ("矿-1", "矿-1"): rounds}
    assert 0 < sum(row["bonus"] for row in rows) <= rounds + 1e-9
    assert json.loads(await command("fleet", "ledger", "--json")) == rows
    assert fleet.counted_once()


@pytest.fixture
def fleet_ledger(tmp_path, capsys):
    (state_dir := tmp_path / "state").mkdir()
    config = tmp_path / "aggregator.yaml"
    config.write_text(f"{{mqtt: {{host: 127.0.0.1}}, signing_key: k, state_dir: {state_dir}}}")
    with closing(Store(state_dir, 5, 5)) as store:
        for number in (1, 2):
            credits = [Credit(number, "a", "north", 1.5), Credit(number, "a", "north", bonus=0.25)]
            store.save(
                State(), Effects(credits=[*credits, Credit(number, "b", "north", 1), Credit(number, "c", FORMULA, 2)])
            )

    def run(*words):
        code = main(["fleet", "ledger", "--config", str(config), *map(str, words)])
        return code, [" ".join(line.split()) for line in "".join(capsys.readouterr()).splitlines()]

    return run


def test_the_ledger_is_shown_by_owner_and_by_gateway(fleet_ledger):
    assert fleet_ledger()[1][2:] == ["north 2 4 5.000 0.500 5.500", "in all 3 6 9.000 0.500 9.500"]
    assert fleet_ledger("--owner", "north")[1][1:3] == ["a 1 2 3.000 0.500 3.500", "b 1 2 2.000 0.000 2.000"]
    assert fleet_ledger("--until", "2001-01-01") == (0, ["Nothing has been earned."])


def test_an_export_is_safe_to_open_in_a_spreadsheet(fleet_ledger, tmp_path):
    assert fleet_ledger("-o", tmp_path / "all.csv")[0] == 0
    rows = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    assert [(row["owner"], row["reward"]) for row in rows] == [
        (f"'{FORMULA}", "4.0"),
        ("north", "3.0"),
        ("north", "2.0"),
    ]


def test_mistakes_are_named_and_lose_nothing(fleet_ledger, tmp_path):
    for words, advice in (
        (("--owner", "nroth"), "Did you mean 'north'?"),
        (("--since", "2030-01-02", "--until", "2030-01-01"), "Swap them"),
        (("-o", tmp_path / "state" / FILE_NAME), "somewhere else"),
        (("-o", tmp_path / "aggregator.yaml"), "overwrite"),
    ):
        code, (said,) = fleet_ledger(*words)
        assert (code, advice in said) == (2, True)
    assert len(ledger.entries(tmp_path / "state")) == 3
    assert [path.name for path in (tmp_path / "state").iterdir()] == [FILE_NAME]


def test_the_ledger_of_a_later_release_is_refused(fleet_ledger, tmp_path):
    with closing(sqlite3.connect(tmp_path / "state" / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    code, (said,) = fleet_ledger()
    assert (code, "Upgrade modegate" in said) == (1, True)

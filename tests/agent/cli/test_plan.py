import json

import pytest

from modegate.agent.cli import main

COSTS = "--step-ms", "15", "--start-ms", "3000"


@pytest.fixture
def plan(capsys):
    def run(*words):
        code = main(["plan", *map(str, words)])
        return code, "".join(capsys.readouterr())

    return run


def test_a_plan_fits_its_budget_and_buys_more_rounds_than_running_flat_out(plan):
    answer = json.loads(plan("--time-s", 86400, "--energy-j", 300, "--gateways", 50, *COSTS, "--json")[1])
    plans = answer["plans"]
    assert all(it["rounds"] * it["round_j"] <= 300 and it["rounds"] * it["round_s"] <= 86400 for it in plans.values())
    assert plans["planned"]["bound"] == min(it["bound"] for it in plans.values())
    assert plans["planned"]["rounds"] > 2 * plans["flat out"]["rounds"] > 0
    assert plans["planned"]["binds"] == "energy"


def test_it_reads_both_kinds_of_yaml_and_draws(plan, tmp_path):
    config, gateway, plot = tmp_path / "aggregator.yaml", tmp_path / "gateway.yaml", tmp_path / "plan.svg"
    config.write_text(
        "mqtt: {host: 127.0.0.1}\nsigning_key: k\nstate_dir: none\nbudget: {time_s: 6000, energy_j: 1}\n"
        "contracts: {rewards_per_round: 50, types: [1, 3]}\n"
    )
    gateway.write_text("federation: {limits: {cpu_share: [0.4, 0.4]}}")
    code, said = plan("-c", config, "--energy-j", 900, "--limits", gateway, "--plot", plot)
    assert code == 0
    assert all(text in said for text in ("measured on this machine", "6,000 s and 900 J", "40%", "The menu"))
    assert "planned" in plot.read_text()


@pytest.mark.parametrize(
    ("words", "code", "advice"),
    [
        (("--time-s", 100, "--energy-j", 500), 1, "Time binds"),
        (("--time-s", 9000, "--energy-j", 0.5), 1, "Energy binds"),
        (("--rewards", 0.01), 1, "Rewards bind"),
        (("--time-s", 100), 2, "both --time-s and --energy-j"),
        ((), 2, "Nothing to plan"),
        (("--rewards", 9, "--plot", "plan.txt"), 2, "not a kind of picture"),
    ],
)
def test_what_cannot_be_planned_says_why(plan, words, code, advice):
    found, said = plan(*words, *COSTS)
    assert (found, advice in said) == (code, True)

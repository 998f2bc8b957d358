import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modegate.agent.federation.economy.allocation import Amount
from modegate.agent.federation.economy.convergence import Estimates, pooled, probe
from modegate.agent.federation.economy.planner import InfeasibleError, best_plan
from support.budgets import PHI, WORKED_NODES, brute_force_bound, random_problem, team_of, worked_plans


def test_the_worked_values():
    for found, wanted in worked_plans():
        assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_plan_is_as_good_as_brute_force(seed):
    nodes, budget, estimates = random_problem(np.random.default_rng(seed))
    bound = best_plan(team_of(nodes), budget, estimates, PHI, (1, 30)).bound
    assert 0.98 < bound / brute_force_bound(nodes, budget, estimates, 30, grid=25) <= 1 + 1e-9


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.floats(0, 4), st.floats(0, 3), st.floats(1e-3, 1e3), st.floats(3, 100))
def test_a_plan_keeps_every_limit_or_is_refused(seed, log_time, log_energy, beta, deadline_s):
    nodes, _, estimates = random_problem(np.random.default_rng(seed))
    team, budget = team_of(nodes, deadline_s=deadline_s), Amount(10**log_time, 10**log_energy)
    try:
        plan = best_plan(team, budget, estimates._replace(beta=beta), PHI, (1, 100))
    except InfeasibleError as error:
        assert " bind" in str(error)
        return
    speeds, powers, _ = plan.allocation
    assert 0.1 <= min(speeds) <= max(speeds) <= 1 and 0.2 <= min(powers) <= max(powers) <= 1
    times, energy_j = [], 0
    for it, speed, power in zip(nodes, speeds, powers, strict=True):
        work_s, upload_s = it.work_s(plan.steps), it.upload_s(team.frame.upload_bits, power)
        times.append(work_s / speed + upload_s)
        energy_j += it.work_j(work_s, speed) + power * upload_s
    slack = 1 + 1e-9
    assert plan.rounds * slack >= 1 and max(times) <= deadline_s * slack
    assert plan.rounds * max(times) <= budget.time_s and plan.rounds * energy_j <= budget.energy_j * slack


@pytest.mark.parametrize(
    ("budget", "frame", "message"),
    [
        (Amount(1, 1000), {}, r"Time binds.*`budget.time_s`\."),
        (Amount(500, 1000), {"least_s": 600}, "Time binds.*`rounds.every_s`"),
        (Amount(2000, 0.5), {}, "Energy binds.*`budget.energy_j`"),
        (Amount(2.1, 1.3), {}, "Time and energy bind together"),
        (Amount(2000, 1000), {"deadline_s": 1}, "deadline binds.*`rounds.deadline_s`"),
    ],
)
def test_an_infeasible_budget_names_the_limit_that_binds(budget, frame, message):
    with pytest.raises(InfeasibleError, match=message):
        best_plan(team_of(WORKED_NODES, **frame), budget, Estimates(), PHI, (1, 100))


def test_probes_recover_the_constants_of_a_known_loss_despite_a_liar():
    rng, size, curvature, rate = np.random.default_rng(0), 2000, 3.0, 0.001
    centres, start = rng.normal(0, 0.1, (9, size)), np.ones(size)

    def probe_at(centre):
        def slope(weights):
            return curvature * ((weights - centre) ** 2).sum() / 2, curvature * (weights - centre)

        return probe(slope, start, start - rate * slope(start)[1], steps=1, seed=7)

    probes = [probe_at(centre) for centre in centres]
    delta = curvature * np.linalg.norm(centres - centres.mean(axis=0), axis=1).mean()
    rho = curvature * np.linalg.norm(start - centres[0])
    assert pooled(probes) == pytest.approx((rho, curvature, delta, rate), rel=0.2)
    rho_with, beta_with, delta_with, _ = pooled([*probes, probe_at(centres[0] * 1e9)])
    assert (rho_with, beta_with) == pytest.approx((rho, curvature), rel=0.1) and delta_with < 5 * delta

"""A real gateway and its trainer, under a budget and contracts."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from modegate.agent.aggregator import ledger
from modegate.agent.gateway.fleet import jobs
from modegate.agent.gateway.fleet.clock import Clock
from modegate.agent.gateway.fleet.transmitter import filled_in, set_power
from modegate.agent.gateway.learn.store import HistoryStore
from modegate.agent.learning import local
from modegate.agent.learning.history import History
from support.budgets import Hireling
from support.fleet import Fleet
from support.histories import BASE, familiar_episode, grown, surprising_episode
from support.waiting import eventually

PATIENCE_S = 240


@pytest.fixture
def policy(tmp_path):
    (folder := tmp_path / "policy0").mkdir()
    for name, khz in ("max_freq", 1500000), ("min_freq", 600000), ("available_frequencies", "600000 900000 1500000 "):
        (folder / f"scaling_{name}").write_text(f"{khz}\n")
    (folder / "cpuinfo_max_freq").write_text("1500000\n")
    return folder


def cap_of(policy):
    return int((policy / "scaling_max_freq").read_text())


@pytest.mark.timeout(2 * PATIENCE_S)
async def test_a_gateway_bids_obeys_within_its_own_limits_and_is_paid(tmp_path, bench, policy, monkeypatch):
    monkeypatch.setattr("modegate.agent.gateway.learn.trainer.POLICY", os.SCHED_OTHER)  # or a busy machine starves it
    powers = tmp_path / "powers"
    async with Fleet(tmp_path / "fleet", ["face-3", "a", "b"], every_s=0.05, report_s=0.5, witnesses=2) as fleet:
        await bench.add_radio("lora", "rak3172", payload="gas-node")
        fleet.enrol(bench, "face-3")
        bench.settings["page"] = {"enabled": False}
        command = ["sh", "-c", 'echo "$1" >> "$0"', str(powers), "{dbm}"]
        limits = {"cpu_share": [0.5, 0.6], "cpufreq": str(policy), "transmit_command": command, "price_per_j": 0}
        bench.settings["federation"]["limits"] = limits
        fleet.settings["budget"] = {"time_s": 1e6, "energy_j": 1e4, "steps": [12, 12]}
        fleet.settings["contracts"] = {"rewards_per_round": 50, "bonus_per_round": 1, "types": [1], "haste": 1e-6}
        HistoryStore(bench.state_dir).add(surprising_episode())
        stand_ins = [await fleet.stand_in(name, Hireling()) for name in "ab"]
        async with fleet.aggregator():
            await fleet.meet_new_task(stand_ins)
        fleet.settings["rounds"]["report_s"] = PATIENCE_S
        stand_ins[0].hold_up("reporting")
        async with bench.gateway() as gateway, fleet.aggregator():
            await eventually(lambda: cap_of(policy) == 900000 if (policy / "scaling_max_freq").stat().st_size else 0)
            await fleet.until(lambda status: len(status["gateways"]) == 3, PATIENCE_S)
            stand_ins[0].hold_up(None)
            await eventually(lambda: gateway.status()["round"]["state"] == "scoring others' updates", PATIENCE_S)
            shown = gateway.status()["round"]
            await eventually(lambda: gateway.status()["round"]["state"] != shown["state"], PATIENCE_S)
            assert (await fleet.until(bool))["budget"]["estimates"]["rho"] > 0
    assert (shown["steps"], shown["cpu_share"], shown["transmit_w"], shown["menu_item"]) == (12, 0.5, 0.02, 1)
    assert shown["step_ms"] > 0
    assert powers.read_text().split()[:3] == ["20", "13", "20"]
    assert cap_of(policy) == 1500000
    assert sum(it.updates for it in ledger.entries(fleet.state_dir) if it.gateway == "face-3") == 1


def test_the_trainer_takes_no_more_than_its_share_of_a_core():
    script = """if True:
        import pickle, sys, time
        began = time.monotonic()
        from modegate.agent.gateway.fleet.jobs import paced

        def spin(*_):
            return [(time.process_time(), time.monotonic() - began) for _ in range(10) if sum(range(10**6))]

        pickle.dump(paced(None, None, None, 0.3, spin), sys.stdout.buffer)
    """
    used_s, passed_s = pickle.loads(subprocess.check_output([sys.executable, "-c", script]))[-1]
    assert used_s < 0.3 * passed_s + 3 * jobs.SLICE_S


def test_it_trains_exactly_the_ordered_steps_and_probes_its_loss(monkeypatch):
    draws, draw = [], local.Replay.draw
    monkeypatch.setattr(local.Replay, "draw", lambda self: draws.append(1) or draw(self))
    network, history = grown(), History((surprising_episode(),))
    flat, samples, probe = jobs.train(network, history, BASE.anchors, 17, seed=0, probe_seed=1)
    assert len(draws) == 17 and samples and min(probe.rho, probe.beta, probe.eta) > 0
    undone = network.active.flat - flat
    without, unchanged = jobs.judge(network.with_active(flat), history, BASE.anchors, [undone, np.zeros_like(flat)])
    assert without > unchanged == 0


def test_a_gateway_with_nothing_to_teach_says_so_in_its_bid():
    for episode, wanted in (familiar_episode(), False), (surprising_episode(), True):
        _, timings, able = jobs.assess(grown(), History((episode,)), BASE.anchors, timed=True)
        assert able is wanted and min(timings) > 0


@pytest.mark.parametrize(("speed", "cap"), [(0.1, 600000), (0.41, 900000), (0.6, 900000), (1, 1500000)])
def test_the_clock_is_the_slowest_that_reaches_the_speed(policy, speed, cap):
    with Clock(policy).slowed_to(speed) as clock:
        assert (cap_of(policy), clock) == (cap, cap / 1500000)
    assert cap_of(policy) == 1500000


def test_the_clock_is_put_back_after_a_crash(policy):
    (policy / "scaling_available_frequencies").unlink()
    job = Clock(policy).slowed_to(0.5)
    assert job.__enter__() == 0.5
    Clock(policy)
    assert cap_of(policy) == 1500000


def test_a_clock_that_cannot_be_set_is_left_alone(tmp_path, caplog):
    clock = Clock(tmp_path / "missing")
    for _ in range(2):
        with clock.slowed_to(0.5) as share:
            assert share == 1
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("program", ["false", "/no/such/program"])
async def test_a_transmit_power_that_cannot_be_set_is_only_advice(program, caplog):
    assert filled_in([program, "{dbm}", "{mbm}"], 0.05) == [program, "16", "1698"]
    assert not await set_power([program, "{dbm}"], 0.05)
    assert "only advice" in caplog.text

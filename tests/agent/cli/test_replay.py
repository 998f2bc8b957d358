import csv
import json

import pytest

from modegate.agent.cli import main
from modegate.agent.simulation import comparison
from modegate.agent.simulation.random_sites import random_site
from modegate.agent.simulation.schedules import Judge
from modegate.agent.simulation.trace_file import read_trace, write_trace
from modegate.agent.simulation.traffic import simulate
from modegate.models.files import SHIPPED


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "trace.csv"
    write_trace(path, simulate(random_site(4, "steady", 900))[0].trace)
    return path


@pytest.fixture
def replay(capsys, trace):
    def replay(*options, path=trace, status=0):
        assert main(["replay", str(path), *map(str, options)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in options else printed.out

    return replay


def rows_of(path):
    with path.open(newline="") as file:
        return [(float(row["time_s"]), row["mode"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("policy", ["pnn", "tracker", "rotation"])
def test_the_written_schedule_earns_the_printed_coverage(replay, trace, tmp_path, policy):
    result = replay("--policy", policy, "--json", "--schedule", tmp_path / "out.csv")
    packets = read_trace(trace)
    heard = Judge(packets).heard_by(rows_of(tmp_path / "out.csv"))
    assert result["coverage"] == pytest.approx(packets.coverage(heard).overall)
    assert result["heard"] == sum(sender["heard"] for sender in result["senders"].values()) > 0


def test_json_runs_the_network_alone_and_repeats_itself(replay, monkeypatch):
    policies, run_policy = [], comparison.run_policy
    monkeypatch.setattr(comparison, "run_policy", lambda *given: policies.append(given[1]) or run_policy(*given))
    assert replay("--json", "--seed", 3) == replay("--json", "--seed", 3, "--model", SHIPPED)
    assert policies == ["pnn", "pnn"]


def test_the_table_compares_every_policy_and_lists_senders(replay, trace):
    printed = replay()
    for policy in ("pnn", "tracker", "rotation"):
        row = next(line.split() for line in printed.splitlines() if line.split()[:1] == [policy])
        assert row[1] == f"{replay('--json', '--policy', policy)['coverage']:.1%}"
    assert "Coverage by sender" in printed


def test_a_receiver_for_each_mode_hears_everything(replay, trace, tmp_path):
    modes = read_trace(trace).modes
    result = replay("--json", "--policy", "tracker", "--receivers", len(modes), "--schedule", tmp_path / "out.csv")
    assert result["coverage"] > 0.995
    assert rows_of(tmp_path / "out.csv") == [(0, "+".join(modes))]


def test_a_fixed_list_of_modes_is_all_that_the_scheduler_uses(replay, trace, tmp_path):
    kept = read_trace(trace).modes[0]
    replay("--policy", "rotation", "--modes", f"{kept.upper()}, unused", "--schedule", tmp_path / "out.csv")
    assert {mode for _, mode in rows_of(tmp_path / "out.csv")} == {kept, "unused"}


def test_names_stay_text_in_tables_schedules_and_plots(replay, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("time_s,node,mode,airtime_ms,rssi_dbm,priority,seq\n1,[red]\x1b[2J$\\x$瓦斯,=cmd(),4,,1,\n")
    printed = replay("--policy", "tracker", "--schedule", tmp_path / "out.csv", "--plot", tmp_path / "a.png", path=path)
    assert r"[red]\x1b[2J$\x$瓦斯" in printed
    assert rows_of(tmp_path / "out.csv") == [(0, "'=cmd()")]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_mistakes_are_named_and_the_trace_is_never_overwritten(replay, trace, tmp_path):
    assert "No such file" in replay(path=tmp_path / "absent.csv", status=2)
    assert "would overwrite the input" in replay("--schedule", trace, status=2)
    assert "there is no folder" in replay("--schedule", tmp_path / "absent" / "out.csv", status=2)
    assert "End the name with .png" in replay("--plot", tmp_path / "plot.doc", status=2)
    assert "the trace has none of these" in replay("--modes", "wifi", status=2)
    assert "uses no model" in replay("--policy", "tracker", "--model", tmp_path, status=2)
    assert str(tmp_path) in replay("--model", tmp_path, status=2)

import pytest

from modegate.agent.cli import main
from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.simulation import training
from modegate.agent.simulation.training import CHECKPOINT_NAME, PLOT_NAME

QUICK = ["--effort", "0.001"]


def write_trace(path, packets=300, modes=("lora", "zigbee")):
    rows = [f"{3.1 * n:.1f},s{n % 6},{modes[n % len(modes)]},20,-80,1,{n // 6}" for n in range(packets)]
    path.write_text("\n".join(["time_s,node,mode,airtime_ms,rssi_dbm,priority,seq", *rows]))
    return str(path)


def test_an_interrupted_run_on_a_users_trace_resumes_and_gives_a_model_that_replay_takes(tmp_path, monkeypatch, capsys):
    trace, out = write_trace(tmp_path / "site.csv"), tmp_path / "model"
    command = ["train", trace, "--out", str(out), *QUICK]
    save = training.save_progress

    def save_and_stop(progress, *rest):
        save(progress, *rest)
        if progress.played:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training, "save_progress", save_and_stop)
        assert main(command) == 130
    assert "The same command goes on" in capsys.readouterr().out
    assert main([*command, "--effort", "0.1"]) == 2
    assert "Delete it" in capsys.readouterr().err

    assert main(command) == 0
    said = capsys.readouterr().out
    assert "Resuming" in said
    assert "own traces after    3 sites: coverage" in said
    assert (out / PLOT_NAME).read_bytes().startswith(b"\x89PNG")
    assert not (out / CHECKPOINT_NAME).exists()
    assert load_network(out) is not load_network()
    assert main(["replay", trace, "--model", str(out), "--json"]) == 0


@pytest.mark.parametrize(("shape", "cause"), [({"packets": 20}, "too few"), ({"modes": ("lora",)}, "one mode")])
def test_a_trace_with_nothing_to_teach_is_refused(tmp_path, capsys, shape, cause):
    assert main(["train", write_trace(tmp_path / "site.csv", **shape), "--out", str(tmp_path / "model")]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("option", [["--effort", "0"], ["--effort", "nan"], ["--workers", "0"], ["--model", "old"]])
def test_an_impossible_option_is_refused(capsys, option):
    assert main(["train", *option]) == 2
    assert option[0] in capsys.readouterr().err

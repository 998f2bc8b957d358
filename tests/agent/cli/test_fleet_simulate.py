import re

import pytest

from modegate.agent.cli import main
from modegate.agent.simulation import fleet_course, fleet_sites, fleet_stations
from support.histories import familiar_episode, surprising_episode


def test_it_tabulates_and_plots_a_fleet_that_grows_one_column(monkeypatch, tmp_path, capsys):
    def recording(site, meets_new_traffic):
        return (familiar_episode(site),) * fleet_sites.OLD_HOURS + (surprising_episode(site),) * meets_new_traffic

    monkeypatch.setattr(fleet_stations, "recording", recording)
    monkeypatch.setattr(fleet_course, "trial_scenes", lambda: fleet_sites.trial_scenes(1, 0.05))
    plot = tmp_path / "fleet.svg"
    assert main(["fleet", "simulate", "--gateways", "6", "--rounds", "5", "--plot", str(plot)]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if re.match(r" +\d+ ", line)]
    assert [(row[0], row[5], row[8:]) for row in rows] == [
        *((number, "0", []) for number in "123"),
        ("4", "2", ["new", "column"]),
        ("5", "2", []),
    ]
    assert float(rows[3][3]) > 0.5 > float(rows[4][3])
    assert "new column" in plot.read_text()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("fleet simulate --gateways 4 --new-at 4", "at most 3"),
        ("fleet simulate --gateways 100000", "at most 500"),
        ("fleet simulate --plot fleet.doc", ".png"),
        ("demo --gateways 2", "takes 3 to 12"),
        ("demo --gateways 50", "modegate fleet simulate"),
    ],
)
def test_a_fleet_that_cannot_be_shown_is_refused_at_once(words, advice, capsys):
    assert main(words.split()) == 2
    assert advice in capsys.readouterr().err

import subprocess
import sys

import pytest

from modegate.agent.scheduling.rig import Mode, Rig
from modegate.agent.scheduling.turns import budget_problem, taking_turns, turns

MODES = (
    Mode("near", "lora", "lora", 40),
    Mode("far", "lora", "lora", 40),
    Mode("mesh", "mesh", "zigbee", 100),
    Mode("tags", "tags", "rfid", 900),
)
MESH = frozenset({"mesh"})


@pytest.mark.parametrize(
    ("rig", "expected"),
    [
        (Rig(MODES), ("near", "far")),
        (Rig(MODES[1:]), ()),
        (Rig(MODES, max_radios_on=3, power_budget_mw=1040), ("near", "far")),
        (Rig(MODES, max_radios_on=2), ("near", "far", "mesh", "tags")),
        (Rig(MODES, max_radios_on=2, always_on=MESH), ("near", "far", "tags")),
        (Rig(MODES[1:], exclusive=(frozenset({"lora", "tags"}),)), ("far", "tags")),
        (Rig(MODES[1:], power_budget_mw=950), ("mesh", "tags")),
    ],
)
def test_only_what_must_takes_turns(rig, expected):
    assert budget_problem(rig) is None
    assert taking_turns(rig) == expected


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        (Rig(MODES, max_radios_on=1, always_on=MESH), "max_radios_on of at least 2; raise it, or set always_on: false"),
        (Rig(MODES, power_budget_mw=500), "tags needs power_budget_mw of at least 900"),
        (Rig(MODES, always_on=MESH, exclusive=(frozenset({"mesh", "tags"}),)), "mesh and tags must be on together"),
    ],
)
def test_a_budget_that_cannot_be_met_names_the_way_out(rig, words):
    assert words in budget_problem(rig)


def test_a_huge_rig_still_has_a_lineup_for_every_mode():
    modes = tuple(Mode(f"{radio}/{number}", radio, "lora") for radio in "abcdef" for number in range(8))
    (lineups,) = turns(Rig(modes, max_radios_on=4)).groups
    assert {mode for lineup in lineups for mode in lineup} == set(range(48))
    assert {len(lineup) for lineup in lineups} == {4}


def test_checking_a_rig_loads_no_numpy():
    code = "import sys, modegate.agent.scheduling.turns; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

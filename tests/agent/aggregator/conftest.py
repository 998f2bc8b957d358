import pytest

from support.fleet import Fleet
from support.fleet_learners import Nudger

NAMES = ("face 3", "shaft", "矿-1")


@pytest.fixture
async def fleet(tmp_path):
    """Deadlines are long, so that a round ends only when everyone has answered. The first has nobody to wait for."""
    async with Fleet(tmp_path, NAMES, every_s=0.05, report_s=2, deadline_s=60, quorum=2, witnesses=2) as fleet:
        fleet.gateways = [await fleet.stand_in(name, Nudger()) for name in NAMES]
        yield fleet

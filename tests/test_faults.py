"""A short campaign on real processes. `make bench-faults` is the long one, and holds the crash window to 50 ms."""

import random

import pytest

from support import faults
from support.fault_rig import FaultRig

#: Wide, because a test must pass on a busy machine.
CRASH_WINDOW_S = 1.0


@pytest.mark.parametrize("outage", faults.OUTAGES)
async def test_each_fault_during_an_outage_loses_and_alters_nothing(tmp_path, outage):
    dice = random.Random(outage.__name__)
    async with FaultRig(tmp_path) as rig:
        for fault in (*faults.OTHERS[faults.OUTAGES.index(outage) + 1 :: len(faults.OUTAGES)], faults.kill):
            await outage(rig, dice, fault)
        readings = await faults.settle(rig)
    assert len(rig.ledger.handed) > 100
    assert rig.ledger.lost(readings, CRASH_WINDOW_S) == set()
    assert rig.ledger.altered(readings) == []
    assert rig.ledger.mistimed(readings) == []
    assert rig.ledger.renamed(readings) == []
    assert "Traceback" not in rig.bench.log.read_text()

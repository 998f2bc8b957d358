"""Runs an outside program that scores a schedule: `SCORER TRACE.csv SCHEDULE.csv` prints JSON with `schedule`."""

import json
import subprocess
import sys
from pathlib import Path

#: Scorers round to four places.
AGREEMENT = 1e-4


def outside_score(scorer: Path, trace: Path, schedule: Path) -> dict[str, float]:
    command = [sys.executable, scorer] if scorer.suffix == ".py" else [scorer]
    return json.loads(subprocess.run([*command, trace, schedule], check=True, stdout=subprocess.PIPE).stdout)

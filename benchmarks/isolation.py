"""Runs a script in a network namespace with only loopback, and with Flower told not to call home."""

import json
import os
import subprocess
import sys

QUIET_FLOWER = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
}


def in_namespace(script, *arguments, **environment):
    """Returns the JSON that it prints."""
    inside = 'ip link set lo up && exec "$@"'
    command = "unshare", "--map-root-user", "--net", "sh", "-c", inside, "sh", sys.executable, script, *arguments
    environment = os.environ | QUIET_FLOWER | {"OPENBLAS_NUM_THREADS": "1", "LOGNAME": "root"} | environment
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)

"""Learning in the field, alone and in a fleet. All of it takes about a quarter of an hour on two cores."""

import sys

from parts import run_parts

PARTS = {
    "processes": "federation_processes",
    "live": "federation_live",
    "flower": "federation_peers",
    "digits": "federation_digits",
    "detection": "federation_detection",
    "alone": "federation_alone",
    "fleet": "federation_fleet",
    "liars": "federation_fleet",
}

if __name__ == "__main__":
    sys.exit(run_parts("federation", __doc__, PARTS))

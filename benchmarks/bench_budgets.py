"""Budgets, contracts and scale. All of it takes about a quarter of an hour of one core."""

import sys

from parts import run_parts

PARTS = {
    "solvers": "budgets_solvers",
    "digits": "budgets_rounds",
    "network": "budgets_rounds",
    "pay": "budgets_pay",
    "scale": "budgets_scale",
    "flower": "budgets_flower",
}

if __name__ == "__main__":
    sys.exit(run_parts("budgets", __doc__, PARTS))

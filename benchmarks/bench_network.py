"""The progressive network: what a new column does to old ones, int8 against float, and A3C against direct training."""

import argparse
import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from report import Report

from modegate.agent.learning.a3c import STEPS_A_SITE, Workers, quantised
from modegate.agent.learning.course import STUDY_STEPS_A_SITE, Course, Point, Progress, Stage
from modegate.agent.learning.curves import plot_curves
from modegate.agent.learning.experience import Memory
from modegate.agent.learning.objectives import study
from modegate.agent.scheduling.state_vectors import FEATURES, LAYOUT
from modegate.agent.simulation.training_environment import SiteEnvironment
from modegate.models.exemplars import load_exemplars
from modegate.models.files import EXEMPLARS_NAME, SHIPPED, WEIGHTS_NAME
from modegate.models.heads import GAIN
from modegate.models.progressive import ProgressiveNetwork
from modegate.models.weights import load_weights

WORKERS = 2
#: Validation sites from this number on played no part in choosing the shipped checkpoints.
FIRST_UNSEEN = 10_000
NEW_TASK, NEW_TASK_SITES, ROWS_A_SITE = "sparse", 100, 2000
CURVE = Stage(NEW_TASK, 20, (20, 40, 80), validation_sites=40)


def gathered(workers, network, sites):
    memory = Memory(sites * ROWS_A_SITE, len(FEATURES))
    for experience in workers.play(network, NEW_TASK, range(sites), ROWS_A_SITE):
        memory.add(experience)
    return memory


def changed_outputs(before, after, rows):
    """Of the columns that `before` has."""
    return np.count_nonzero(quantised(after).outputs(rows)[:, : len(before.columns)] != quantised(before).outputs(rows))


def coverage(network, int8, task, number):
    return SiteEnvironment().coverage(task, number, quantised(network) if int8 else network)


def forgetting(report, workers, sites):
    shipped = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT)
    rows = load_exemplars(SHIPPED / EXEMPLARS_NAME, LAYOUT)
    first = ProgressiveNetwork(shipped.columns[:1])
    rng = np.random.default_rng(0)
    memory = gathered(workers, first, NEW_TASK_SITES)
    grown, tuned = shipped.grown("new", rng), first.with_active(first.active.flat.copy())
    for network in (grown, tuned):
        study(network, memory, STUDY_STEPS_A_SITE * NEW_TASK_SITES, rng)
    report.at_most("old int8 outputs changed by a new column", changed_outputs(shipped, grown, rows), 0)
    report.note("  by plain fine-tuning", 100 * changed_outputs(first, tuned, rows) / first.score(rows).size, "%")

    def on_first_task(network, int8=True):
        numbers = range(FIRST_UNSEEN, FIRST_UNSEEN + sites)
        return 100 * np.array(list(pool.map(partial(coverage, network, int8, first.active.task), numbers)))

    def fall(name, before, after, most=None):
        falls = before - after
        if most:
            report.at_most(name, falls.mean(), most, "points")
        else:
            report.note(name, falls.mean(), "points")
        report.note("  standard error", falls.std(ddof=1) / np.sqrt(sites), "points")

    with ProcessPoolExecutor(WORKERS) as pool:
        alone, whole = on_first_task(first), on_first_task(shipped)
        report.note(f"coverage of {sites} sites of the first task, by its column alone", alone.mean(), "%")
        fall("its fall once the later columns are added", alone, whole, 0.5)
        fall(f"its fall after plain fine-tuning on {NEW_TASK} sites", alone, on_first_task(tuned))
        fall("coverage lost by int8 against float", on_first_task(shipped, int8=False), whole, 0.5)
    errors = np.abs(quantised(shipped).score(rows) - shipped.score(rows))[:, GAIN]
    report.note("mean error of an int8 gain", 100 * np.expm1(errors).mean(), "%")


def curves(report, workers, plot):
    """Both start from the same first sites and take as many gradient steps. Only A3C goes on playing."""
    progress = Progress.begin([CURVE])
    list(Course([CURVE], progress, workers).steps())
    first_steps = STUDY_STEPS_A_SITE * CURVE.first_sites
    a3c = [
        point._replace(sites=first_steps + STEPS_A_SITE * (point.sites - CURVE.first_sites)) for point in progress.curve
    ]
    rng = np.random.default_rng(0)
    blank = ProgressiveNetwork.first(NEW_TASK, len(FEATURES), rng)
    memory = gathered(workers, blank, CURVE.first_sites)
    direct = []
    for point in a3c:
        network = blank.with_active(blank.active.flat.copy())
        study(network, memory, point.sites, rng)
        reached = fmean(workers.coverages(network, NEW_TASK, CURVE.validation_sites))
        direct.append(Point(NEW_TASK, point.sites, reached, point.tracker))
        report.note(f"coverage after {point.sites} steps: A3C", 100 * point.coverage, "%")
        report.note("  direct training on a fixed data set", 100 * reached, "%")
    report.note("  the tracker alone", 100 * a3c[0].tracker, "%")
    plot.parent.mkdir(parents=True, exist_ok=True)
    plot_curves({"A3C": a3c, "fixed data set": direct}, plot, "gradient steps")
    print(f"Wrote {plot}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=100, help="sites for each comparison of coverage")
    parser.add_argument("--plot", type=Path, default=Path("build/network-curves.png"))
    options = parser.parse_args()
    report = Report("network")
    with Workers(SiteEnvironment(), WORKERS) as workers:
        forgetting(report, workers, options.sites)
        curves(report, workers, options.plot)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())

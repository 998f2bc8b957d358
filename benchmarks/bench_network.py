"""What a new column does to old ones, int8 against float, A3C against direct training, and how long training takes."""

import argparse
import os
import subprocess
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from report import Report

from modegate.agent.learning.a3c import STEPS_A_SITE, Workers, quantised
from modegate.agent.learning.course import STUDY_STEPS_A_SITE, Course, Progress, Stage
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
NEW_TASK, NEW_TASK_SITES, NEW_TASK_STEPS, ROWS_A_SITE = "irregular", 24, 3000, 2000
CURVE = Stage("mixed", 11, (22, 33, 55), validation_sites=33)


def gathered(workers, network, task, sites):
    memory = Memory(sites * ROWS_A_SITE, len(FEATURES))
    for experience in workers.play(network, task, range(sites), ROWS_A_SITE):
        memory.add(experience)
    return memory


def changed_outputs(before, after, rows):
    """Of the columns that `before` has."""
    return np.count_nonzero(quantised(after).outputs(rows)[:, : len(before.columns)] != quantised(before).outputs(rows))


def coverage(network, int8, task, number):
    return SiteEnvironment().coverage(task, number, quantised(network) if int8 else network)


def difference(report, name, first, second, most=None):
    """Of two policies on the same sites, in points. Any change sends a replay down another path, hence the error."""
    gaps = 100 * (np.array(first) - second)
    if most:
        report.at_most(name, gaps.mean(), most, "points")
    else:
        report.note(name, gaps.mean(), "points")
    report.note("  standard error", gaps.std(ddof=1) / np.sqrt(len(gaps)), "points")


def columns(report, workers, options):
    shipped = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT)
    rows = load_exemplars(SHIPPED / EXEMPLARS_NAME, LAYOUT)
    first = ProgressiveNetwork(shipped.columns[:1])
    rng = np.random.default_rng(0)
    memory = gathered(workers, first, NEW_TASK, NEW_TASK_SITES)
    grown, tuned = shipped.grown("new", rng), first.with_active(first.active.flat.copy())
    for network in (grown, tuned):
        study(network, memory, NEW_TASK_STEPS, rng)
    report.at_most("old int8 outputs changed by a new column", changed_outputs(shipped, grown, rows), 0)
    report.note("  by plain fine-tuning", 100 * changed_outputs(first, tuned, rows) / first.score(rows).size, "%")
    errors = np.abs(quantised(shipped).score(rows) - shipped.score(rows))[:, GAIN]
    report.note("mean error of an int8 gain", 100 * np.expm1(errors).mean(), "%")

    def on_first_task(network, int8=True):
        numbers = range(FIRST_UNSEEN, FIRST_UNSEEN + options.sites)
        return list(pool.map(partial(coverage, network, int8, first.active.task), numbers))

    with ProcessPoolExecutor(WORKERS) as pool:
        alone, whole = on_first_task(first), on_first_task(shipped)
        report.note(f"coverage of {options.sites} sites of the first task, by its column", 100 * fmean(alone), "%")
        difference(report, "its fall once the later columns are added", alone, whole, 0.5)
        difference(report, f"its fall after plain fine-tuning on {NEW_TASK} sites", alone, on_first_task(tuned))
        difference(report, "coverage lost by int8 against float", on_first_task(shipped, int8=False), whole, 0.5)


def curves(report, workers, options):
    """Both start from the same first sites and take as many gradient steps. Only A3C goes on playing."""
    progress = Progress.begin([CURVE])
    list(Course([CURVE], progress, workers).steps())
    first_steps = STUDY_STEPS_A_SITE * CURVE.first_sites
    a3c = [
        point._replace(sites=first_steps + STEPS_A_SITE * (point.sites - CURVE.first_sites)) for point in progress.curve
    ]
    rng = np.random.default_rng(0)
    blank = ProgressiveNetwork.first(CURVE.task, len(FEATURES), rng)
    memory = gathered(workers, blank, CURVE.task, CURVE.first_sites)
    direct = a3c[:1]
    for point in a3c[1:]:
        network = blank.with_active(blank.active.flat.copy())
        study(network, memory, point.sites, rng)
        direct.append(point._replace(coverage=fmean(workers.coverages(network, CURVE.task, CURVE.validation_sites))))
    for played, fixed in zip(a3c, direct, strict=True):
        report.note(f"coverage after {played.sites} steps: A3C", 100 * played.coverage, "%")
        report.note("  direct training on a fixed data set", 100 * fixed.coverage, "%")
    report.note("  the tracker alone", 100 * a3c[0].tracker, "%")
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    plot_curves({"A3C": a3c, "fixed data set": direct}, options.plot, "gradient steps")
    print(f"Wrote {options.plot}")


def training(report, workers, options):
    with TemporaryDirectory() as folder:
        began, used = time.monotonic(), os.times()
        subprocess.run([Path(sys.executable).with_name("modegate"), "train", "--out", folder], check=True)
    report.at_most("rebuilding the shipped model", (time.monotonic() - began) / 60, 30, "min")
    report.note("  processor time", (sum(os.times()[2:4]) - sum(used[2:4])) / 60, "min")


def main():
    sections = {section.__name__: section for section in (columns, curves, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections), help="the sections to run")
    parser.add_argument("--sites", type=int, default=100, help="sites for each comparison of coverage")
    parser.add_argument("--plot", type=Path, default=Path("build/network-curves.png"))
    options = parser.parse_args()
    report = Report("network")
    with Workers(SiteEnvironment(), WORKERS) as workers:
        for name in options.only:
            sections[name](report, workers, options)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())

"""Coverage on recorded traces and on the held-out sites, for bench_scheduling.py."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from scorer import AGREEMENT, outside_score

from modegate.agent.scheduling.neighbours import REPORT_EVERY_S
from modegate.agent.scheduling.replay import Receiver, replay, replay_together
from modegate.agent.scheduling.trace import Trace
from modegate.agent.simulation.comparison import new_scheduler, run_policy, write_schedule
from modegate.agent.simulation.random_sites import HELD_OUT_SEEDS, TRAFFIC_KINDS, held_out_kind, held_out_site
from modegate.agent.simulation.schedules import Judge
from modegate.agent.simulation.trace_file import read_trace, write_trace
from modegate.agent.simulation.traffic import simulate

#: The coverage of a plain period tracker in 250 ms slots, and the target.
TRACES = {
    "roadway": (0.90, 0.95),
    "sloppy": (0.81, 0.90),
    "advancing-face": (0.94, 0.965),
    "crowded": (0.81, 0.89),
    "sparse-a": (0.78, 0.87),
    "sparse-b": (0.74, 0.86),
    "dense": (0.49, 0.55),
}
#: The hours to take, and the recordings to overlay.
MIXES = {
    "sparse-a": (24, ("lora-grenoble-a", "lora-sfcycle-a", "rfid-feeder-a")),
    "sparse-b": (24, ("lora-grenoble-b", "lora-sfcycle-b", "rfid-feeder-b")),
    "dense": (3.4, ("lora-grenoble-a", "zigbee-tum-a", "ble-beacon-a", "rfid-feeder-a")),
}


def traces(report, options, pool):
    if not options.traces:
        print("skipped: give --traces FOLDER, which holds synthetic/ and recorded/")
        return
    with TemporaryDirectory() as folder:
        for name, (plain, target) in TRACES.items():
            path = _trace_file(name, options.traces, Path(folder))
            pnn, tracker = (
                fmean(pool.starmap(_on_trace, [(path, policy, seed) for seed in range(options.seeds)]))
                for policy in ("pnn", "tracker")
            )
            trace = read_trace(path)
            report.note(f"{name}: best rotation", _rotation(trace))
            report.note(f"{name}: tracker", tracker)
            report.at_least(f"{name}: pnn, against the floor", pnn, round(plain - 0.02, 3))
            report.at_least(f"{name}: pnn", pnn, target)
            report.at_least(f"{name}: pnn less tracker", 100 * (pnn - tracker), -1, "points")
            if options.scorer:
                result, schedule = run_policy(trace, "pnn", 0), Path(folder) / "schedule.csv"
                write_schedule(schedule, result)
                gap = abs(outside_score(options.scorer, path, schedule)["schedule"] - result.coverage.overall)
                report.at_most(f"{name}: gap to the outside scorer, seed 0", gap, AGREEMENT)


def _trace_file(name, source, scratch):
    if name not in MIXES:
        return source / "synthetic" / f"{name}.csv"
    hours, recordings = MIXES[name]
    packets = [
        packet._replace(sender=f"{recording}-{packet.sender.rpartition('-')[2]}")
        for recording in recordings
        for packet in read_trace(source / "recorded" / f"{recording}.csv").packets
        if packet.start < hours * 3600
    ]
    write_trace(scratch / f"{name}.csv", Trace(sorted(packets, key=lambda packet: packet.start)))
    return scratch / f"{name}.csv"


def _on_trace(path, policy, seed):
    return run_policy(read_trace(path), policy, seed).coverage.overall


def _rotation(trace):
    return trace.coverage(Judge(trace).heard_by_best_rotation()).overall


def sites(report, options, pool):
    """Judged as replay runs, with no hints. The figures with the YAML's hints stand beside them."""
    seeds = HELD_OUT_SEEDS[: options.sites]
    each = pool.starmap(_on_site, [(seed, options.site_seeds) for seed in seeds], chunksize=1)
    for kind in TRAFFIC_KINDS:
        alike = [figures for seed, figures in zip(seeds, each, strict=True) if held_out_kind(seed) == kind]
        for policy in ("rotation", "tracker", "pnn") if alike else ():
            report.note(f"{kind} sites: {policy}", fmean(figures[policy] for figures in alike))
    mean = {name: fmean(figures[name] for figures in each) for name in each[0]}
    for name, coverage in mean.items():
        report.note(f"all {len(seeds)} sites: {name}", coverage)
    report.at_least("sites: mean pnn over mean rotation", mean["pnn"] / mean["rotation"], 3.2, "x")
    report.note("sites: mean of pnn over rotation", fmean(site["pnn"] / site["rotation"] for site in each), "x")
    report.at_least("sites: fewer misses than tracker", _fewer_misses(mean["pnn"], mean["tracker"]), 20, "%")
    report.note("sites: the same with hints", _fewer_misses(mean["pnn with hints"], mean["tracker with hints"]), "%")
    leads = [100 * (site["pnn"] - site["tracker"]) for site in each]
    report.note("sites: pnn less tracker, at worst", min(leads), "points")
    report.note("sites where pnn is over a point below tracker", sum(lead < -1 for lead in leads))


def _fewer_misses(coverage, baseline):
    return 100 * (coverage - baseline) / (1 - baseline)


def _on_site(site_seed, seeds):
    (view,) = simulate(held_out_site(site_seed))
    rig = view.trace.rig()
    figures = {"rotation": _rotation(view.trace)}
    for suffix, known, hints in (("", rig, ()), (" with hints", replace(rig, position_m=view.position_m), view.hints)):
        for policy in ("tracker", "pnn"):
            runs = (replay(view.trace, new_scheduler(known, policy, seed, hints)) for seed in range(seeds))
            figures[policy + suffix] = fmean(run.coverage.overall for run in runs)
    return figures


def cooperation(report, options, pool):
    """Two gateways 20 to 80 m apart on each held-out site. A reading counts if either heard it."""
    each = pool.map(_two_gateways, HELD_OUT_SEEDS[: options.sites], chunksize=1)
    alone, together = (1 - fmean(column) for column in zip(*each, strict=True))
    report.note("two independent gateways miss", 100 * alone, "%")
    report.note("two cooperating gateways miss", 100 * together, "%")
    report.at_most("misses when cooperating, over independent", together / alone, 0.5, "x")


def _two_gateways(site_seed):
    views = simulate(held_out_site(site_seed, gateways=2))
    packets = {packet[:3]: packet for view in views for packet in view.trace.packets}
    index = {key: number for number, key in enumerate(sorted(packets))}
    trace = Trace((packets[key] for key in index), views[0].trace.modes)

    def coverage(exchange_s):
        receivers = {
            view.gateway: Receiver(
                trace,
                new_scheduler(trace.rig(), "pnn", seed, name=view.gateway),
                [index[packet[:3]] for packet in view.trace.packets],
            )
            for seed, view in enumerate(views)
        }
        return replay_together(receivers, exchange_s).overall

    return coverage(None), coverage(REPORT_EVERY_S)

"""Coverage on recorded traces and on the held-out sites, for bench_scheduling.py."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from scorer import AGREEMENT, outside_score

from modegate.agent.scheduling.replay import replay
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
            trace, judged = read_trace(path), options.policies[-1]
            report.note(f"{name}: best rotation", _rotation(trace))
            mean = {}
            for policy in options.policies:
                runs = pool.starmap(_on_trace, [(path, policy, seed) for seed in range(options.seeds)], chunksize=1)
                mean[policy] = fmean(runs)
                report.note(f"{name}: {policy}, seeds from {min(runs):.3f} to {max(runs):.3f}", mean[policy])
            report.at_least(f"{name}: {judged}, against the floor", mean[judged], round(plain - 0.02, 3))
            report.at_least(f"{name}: {judged}", mean[judged], target)
            if len(mean) > 1:
                report.at_least(f"{name}: pnn less tracker", 100 * (mean["pnn"] - mean["tracker"]), -1, "points")
            if options.scorer:
                result, schedule = run_policy(trace, judged, 0), Path(folder) / "schedule.csv"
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
    """Judged as replay runs, with no hints, unless `--hints` asks for the names and places that a YAML would give."""
    seeds, judged = HELD_OUT_SEEDS[: options.sites], options.policies[-1]
    jobs = [(seed, options.site_seeds, options.policies, options.hints) for seed in seeds]
    each = pool.starmap(_on_site, jobs, chunksize=1)
    for kind in TRAFFIC_KINDS:
        alike = [figures for seed, figures in zip(seeds, each, strict=True) if held_out_kind(seed) == kind]
        for policy in each[0] if alike else ():
            report.note(f"{kind} sites: {policy}", fmean(figures[policy] for figures in alike))
    mean = {name: fmean(figures[name] for figures in each) for name in each[0]}
    for name, coverage in mean.items():
        report.note(f"all {len(seeds)} sites: {name}", coverage)
    report.at_least(f"sites: mean {judged} over mean rotation", mean[judged] / mean["rotation"], 3.2, "x")
    report.note(f"sites: mean of {judged} over rotation", fmean(site[judged] / site["rotation"] for site in each), "x")
    if len(options.policies) > 1:
        fewer = 100 * (mean["pnn"] - mean["tracker"]) / (1 - mean["tracker"])
        report.at_least("sites: fewer misses than tracker", fewer, 20, "%")
        leads = [100 * (site["pnn"] - site["tracker"]) for site in each]
        report.note("sites: pnn less tracker, at worst", min(leads), "points")
        report.note("sites where pnn is over a point below tracker", sum(lead < -1 for lead in leads))


def _on_site(site_seed, seeds, policies, hinted):
    (view,) = simulate(held_out_site(site_seed))
    rig, hints = view.trace.rig(), ()
    if hinted:
        rig, hints = replace(rig, position_m=view.position_m), view.hints
    figures = {"rotation": _rotation(view.trace)}
    for policy in policies:
        runs = (replay(view.trace, new_scheduler(rig, policy, seed, hints)) for seed in range(seeds))
        figures[policy] = fmean(run.coverage.overall for run in runs)
    return figures

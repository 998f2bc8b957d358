"""Two gateways on one site, with and without exchanging reports. A reading counts if either heard it."""

from statistics import fmean

from modegate.agent.scheduling.neighbours import REPORT_EVERY_S
from modegate.agent.scheduling.replay import Receiver, replay, replay_together
from modegate.agent.scheduling.trace import Trace
from modegate.agent.simulation.comparison import new_scheduler
from modegate.agent.simulation.random_sites import HELD_OUT_SEEDS, held_out_site
from modegate.agent.simulation.traffic import simulate


def cooperation(report, options, pool):
    """The gateways stand 20 to 80 m apart on each held-out site, and start cold."""
    jobs = [(seed, options.policies[-1]) for seed in HELD_OUT_SEEDS[: options.sites]]
    each = pool.starmap(_two_gateways, jobs, chunksize=1)
    apart, together, central = (1 - fmean(column) for column in zip(*each, strict=True))
    report.note("two independent gateways miss", 100 * apart, "%")
    report.note("two cooperating gateways miss", 100 * together, "%")
    report.note("one gateway with two receivers and both ranges misses", 100 * central, "%")
    report.at_most("misses when cooperating, over independent", together / apart, 0.5, "x")


def _two_gateways(site_seed, policy):
    views = simulate(held_out_site(site_seed, gateways=2))
    packets = {packet[:3]: packet for view in views for packet in view.trace.packets}
    index = {key: number for number, key in enumerate(sorted(packets))}
    trace = Trace((packets[key] for key in index), views[0].trace.modes)

    def coverage(exchange_s):
        receivers = {
            view.gateway: Receiver(
                trace,
                new_scheduler(trace.rig(), policy, seed, name=view.gateway),
                [index[packet[:3]] for packet in view.trace.packets],
            )
            for seed, view in enumerate(views)
        }
        return replay_together(receivers, exchange_s).overall

    central = replay(trace, new_scheduler(trace.rig(receivers=2), policy, 0))
    return coverage(None), coverage(REPORT_EVERY_S), central.coverage.overall

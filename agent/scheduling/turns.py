"""Which modes of a rig can be on together, and which have to take turns. Free of numpy, so that checks start fast."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from .rig import Mode, Rig

#: A rig with more lineups than this is planned over a sample of them that holds every mode.
MOST_LINEUPS = 2000

#: Modes that are on together, as indices into `Rig.modes`.
Lineup = tuple[int, ...]


@dataclass(frozen=True)
class Turns:
    #: Modes that never have to go off.
    steady: Lineup
    #: Each group is in one of its lineups at a time, whatever the other groups do.
    groups: tuple[tuple[Lineup, ...], ...]


def within_limits(rig: Rig, modes: Sequence[Mode]) -> bool:
    """Whether these modes may be on at once."""
    radios = {mode.radio for mode in modes}
    return (
        len(radios) == len(modes)
        and (rig.max_radios_on is None or len(radios) <= rig.max_radios_on)
        and (rig.power_budget_mw is None or sum(mode.power_mw for mode in modes) <= rig.power_budget_mw + 1e-9)
        and all(len(radios & shared) <= 1 for shared in rig.exclusive)
    )


def budget_problem(rig: Rig) -> str | None:
    """Why some mode could never be on, and the ways out; None if every mode can have its turn."""
    reserved = _hungriest([mode for mode in rig.modes if mode.radio in rig.always_on])
    for needed in (reserved, *([*reserved, mode] for mode in rig.modes if mode.radio not in rig.always_on)):
        if within_limits(rig, needed):
            continue
        radios = {mode.radio for mode in needed}
        names = " and ".join(mode.radio for mode in needed)
        release = f", or set always_on: false on {' or '.join(mode.radio for mode in reserved)}" if reserved else ""
        if any(len(radios & shared) > 1 for shared in rig.exclusive):
            return f"{names} must be on together, but share a UART or an antenna; give each its own{release}"
        if rig.max_radios_on is not None and len(radios) > rig.max_radios_on:
            return f"listening on {names} needs max_radios_on of at least {len(radios)}; raise it{release}"
        power_mw = sum(mode.power_mw for mode in needed)
        return f"listening on {names} needs power_budget_mw of at least {power_mw:g}; raise it{release}"
    return None


def taking_turns(rig: Rig) -> tuple[str, ...]:
    """The names of the modes that are off some of the time."""
    steady = turns(rig).steady
    return tuple(mode.name for index, mode in enumerate(rig.modes) if index not in steady)


def turns(rig: Rig, failed: Collection[str] = ()) -> Turns:
    """Splits the working radios into groups that can be planned apart."""
    working = [mode for mode in rig.modes if mode.radio not in failed]
    reserved = _hungriest([mode for mode in working if mode.radio in rig.always_on])
    free = {mode.radio for mode in working} - rig.always_on
    budget_only = Rig(rig.modes, rig.max_radios_on, rig.power_budget_mw)
    ties = list(rig.exclusive) if within_limits(budget_only, _hungriest(working)) else [frozenset(free)]
    radio_sets = [{mode.radio} for mode in _hungriest(working)]
    for tie in ties:
        tied = [radios for radios in radio_sets if radios & tie & free]
        radio_sets = [radios for radios in radio_sets if radios not in tied] + [set().union(*tied)] * bool(tied)

    position = {mode.name: index for index, mode in enumerate(rig.modes)}
    steady: list[int] = []
    groups = []
    for radios in radio_sets:
        modes = [mode for mode in working if mode.radio in radios]
        beside = [mode for mode in reserved if mode.radio not in radios]
        found = {frozenset(position[mode.name] for mode in lineup) for lineup in _lineups(rig, modes, beside)}
        common = frozenset.intersection(*found) if found else frozenset()
        steady += common
        if len(found) > 1:
            groups.append(tuple(sorted(tuple(sorted(lineup - common)) for lineup in found)))
    return Turns(tuple(sorted(steady)), tuple(groups))


def _hungriest(modes: Sequence[Mode]) -> list[Mode]:
    """Each radio's mode that draws the most."""
    return list({mode.radio: mode for mode in sorted(modes, key=lambda mode: mode.power_mw)}.values())


def _lineups(rig: Rig, modes: Sequence[Mode], beside: list[Mode]) -> Iterator[list[Mode]]:
    """The sets of `modes` that fit next to `beside` and leave no room for one more."""

    def fitting(chosen: list[Mode], rest: Sequence[Mode]) -> Iterator[list[Mode]]:
        yield chosen
        for index, mode in enumerate(rest):
            if within_limits(rig, [*beside, *chosen, mode]):
                yield from fitting([*chosen, mode], rest[index + 1 :])

    alone = [[mode] for mode in modes if within_limits(rig, [*beside, mode])]
    for lineup in (*alone, *islice(fitting([], modes), 1, MOST_LINEUPS)):
        filled = list(lineup)
        for mode in modes:
            if within_limits(rig, [*beside, *filled, mode]):
                filled.append(mode)
        yield filled

"""What Flower's processes ask of a site. `make bench-budgets` runs Flower itself."""

from dataclasses import replace

import numpy as np
import pytest

from modegate.agent.federation import sites
from modegate.agent.federation.model import Model
from modegate.agent.federation.progressive import grow
from modegate.agent.service.errors import UserError
from modegate.agent.service.files import write_state
from support import fleet_learners
from support.fleet_learners import column

RNG = np.random.default_rng(0)


async def test_a_site_asks_for_a_column_and_trains_the_one_that_it_is_given(fleet):
    async def exchange(model=None, rounds=0):
        if model:
            write_state(fleet.state_dir / sites.OFFER_NAME, sites.FORMAT, sites.to_json(model))
        (answer,) = await fleet.ask("exchange", offered=bool(model), rounds=rounds)
        return sites.SiteResult(sites.from_json(answer["model"]), answer["samples"], answer["wants_column"])

    fleet.settings["flower"] = True
    async with fleet.aggregator():
        await fleet.show_new_task(fleet.gateways)
        base = (await exchange()).model
        while not (result := await exchange(base, rounds=1)).wants_column:
            pass
        assert result.model.digests == base.digests

        grown = sites.next_model(base, [result], grow, RNG)
        model, samples, wants_column = await exchange(grown, rounds=2)
        assert (model.lineage, samples, wants_column) == (grown.lineage, 600, False)
        assert len(model.columns) == len(base.columns) + 1 and model.digests != grown.digests

        spoilt = grown.moved(np.full_like(grown.active.vector, np.nan))
        for unfit in (spoilt, replace(grown, layout=grown.layout + 1), replace(grown, columns=(column(),))):
            with pytest.raises(UserError, match="does not fit"):
                await exchange(unfit)
        await fleet.ask("restore", version=None, pin=True)
        with pytest.raises(UserError, match="pinned"):
            await exchange(grown, rounds=1)


def test_sites_are_averaged_by_their_samples_and_only_on_the_same_columns():
    def result(frozen, active, samples, wants_column=False):
        return sites.SiteResult(Model(1, (column(frozen), column(active))), samples, wants_column)

    sent = result(0, 0, 0).model
    results = [result(0, 1, 300), result(0, 5, 100), result(9, 50, 900, True), result(0, np.nan, 900)]
    mean = sites.next_model(sent, results, fleet_learners.grow, RNG)
    assert (len(mean.columns), set(mean.active.vector)) == (2, {2})
    assert len(sites.next_model(sent, [result(0, 0, 0, True)], fleet_learners.grow, RNG).columns) == 3
    assert sites.first_model(results[::-1]).lineage == sent.lineage

from modegate.agent.learning.history import History
from modegate.agent.learning.local import train
from modegate.agent.learning.scoring import score
from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.simulation.fleet_sites import as_int8, fleet_site, gather, heard_with, trial_scenes
from support.histories import BASE, grown


def test_what_one_gateway_heard_of_geophones_lets_another_hear_more():
    episodes = gather(fleet_site(4, 3, new_from_hour=1), load_network())
    before, after = (score(BASE.network, History(episodes[:hours])) for hours in (1, 3))
    assert after.surprise > before.surprise and after.cross_entropy > before.cross_entropy
    network, scenes = grown(), trial_scenes(1, 1)
    network = network.with_active(train(network, History(episodes), BASE.anchors, 400, 0).flat)
    assert heard_with(as_int8(network, BASE), scenes).new > heard_with(load_network(), scenes).new + 0.15

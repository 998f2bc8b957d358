from statistics import fmean

from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.agent.simulation.training import FROM_NOTHING
from modegate.agent.simulation.training_environment import SiteEnvironment
from modegate.models.exemplars import load_exemplars
from modegate.models.export import export_int8
from modegate.models.files import EXEMPLARS_NAME, INT8_NAME, SHIPPED, WEIGHTS_NAME
from modegate.models.heads import matching_columns
from modegate.models.weights import load_weights


def test_the_shipped_files_are_one_model_of_the_curriculum():
    network = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT)
    assert [column.task for column in network.columns] == [stage.task for stage in FROM_NOTHING]
    assert export_int8(network, LAYOUT) == (SHIPPED / INT8_NAME).read_bytes()


def test_every_shipped_column_is_chosen_for_some_rows():
    chosen = matching_columns(load_network().outputs(load_exemplars(SHIPPED / EXEMPLARS_NAME, LAYOUT)))
    assert set(chosen) == set(range(len(FROM_NOTHING)))


def test_the_shipped_model_is_not_far_below_the_tracker():
    """So few sites catch a model that no longer fits the tracker. Only the benchmark has enough to show a lead."""

    def coverage(network):
        return fmean(SiteEnvironment().coverage("mixed", number, network) for number in range(500, 505))

    assert coverage(load_network()) > coverage(None) - 0.04

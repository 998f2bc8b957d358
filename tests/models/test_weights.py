import numpy as np
import pytest
import safetensors.numpy

from modegate.models.errors import ModelError
from modegate.models.export import export_int8
from modegate.models.weights import load_weights, save_weights
from support.networks import random_network


@pytest.fixture
def path(tmp_path):
    save_weights(random_network(3), tmp_path / "weights", layout=1)
    return tmp_path / "weights"


def test_loaded_weights_export_the_same_file(path):
    loaded = load_weights(path, layout=1)
    assert [column.task for column in loaded.columns] == ["task-0", "task-1", "task-2"]
    assert export_int8(loaded, layout=1) == export_int8(random_network(3), layout=1)


def test_weights_for_other_state_vectors_are_refused(path):
    with pytest.raises(ModelError, match=r"version 1.*version 2"):
        load_weights(path, layout=2)


def test_a_file_cut_short_is_refused(path):
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(ModelError, match="damaged"):
        load_weights(path, layout=1)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("1.parameters", lambda values: values[:-1], "damaged"),
        ("2.ranges", lambda values: values * np.nan, "not finite"),
        ("about", lambda _: np.frombuffer(b'{"format": 2}', np.uint8), "format 2"),
    ],
)
def test_wrong_contents_are_refused(path, name, change, cause):
    tensors = safetensors.numpy.load(path.read_bytes())
    path.write_bytes(safetensors.numpy.save({**tensors, name: change(tensors[name])}))
    with pytest.raises(ModelError, match=cause):
        load_weights(path, layout=1)

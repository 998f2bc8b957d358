import subprocess
import sys

import numpy as np
import pytest
import tflite

from modegate.models.errors import ModelError
from modegate.models.export import export_int8, save_model
from modegate.models.files import INT8_NAME, MAX_BYTES
from modegate.models.heads import HEADS, OUTPUT_STEP
from modegate.models.interpreter import Int8Network, Interpreter
from modegate.models.progressive import ProgressiveNetwork
from support.networks import random_network, random_rows


def int8(network):
    return Int8Network(export_int8(network, layout=1))


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_int8_follows_float(columns):
    network, rows = random_network(columns), random_rows(500, seed=5)
    assert network.outputs(rows).std() > 10 * OUTPUT_STEP
    assert np.abs(int8(network).outputs(rows) - network.outputs(rows)).mean() < OUTPUT_STEP / 2


def test_the_runtimes_default_delegate_takes_the_file_too():
    network, rows = random_network(3), random_rows(1)
    interpreter = Interpreter(model_content=export_int8(network, layout=1))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.rint(rows * 127).astype(np.int8))
    interpreter.invoke()
    heads = interpreter.get_tensor(interpreter.get_output_details()[0]["index"]) * OUTPUT_STEP
    np.testing.assert_allclose(heads.ravel(), network.outputs(rows).ravel(), atol=0.2)


def test_every_tensor_is_an_integer():
    graph = tflite.Model.GetRootAs(export_int8(random_network(3), layout=1)).Subgraphs(0)
    kinds = {graph.Tensors(index).Type() for index in range(graph.TensorsLength())}
    assert kinds == {tflite.TensorType.INT8, tflite.TensorType.INT32}


def test_old_columns_stay_bit_identical_when_a_new_one_has_far_wider_ranges():
    old, rows = random_network(2), random_rows(500)
    new = old.grown("loud", np.random.default_rng(3))
    new.active.flat *= 5
    new.calibrate(rows)
    assert np.array_equal(int8(new).outputs(rows)[:, :2], int8(old).outputs(rows))


def test_a_bias_beside_zero_weights_survives():
    network = ProgressiveNetwork.first("blank", 10, np.random.default_rng(0))
    network.active.parameters["bias2"][:] = [1, -2, 3, 7]
    assert int8(network).score(random_rows(1)).tolist() == [[1, -2, 3, 7]]


@pytest.mark.parametrize("count", [0, 1, 3, 64, 65, 200])
def test_any_number_of_rows(count):
    model, rows = int8(random_network(2)), random_rows(200)
    assert model.score(rows[:count]).shape == (count, HEADS)
    assert np.array_equal(model.score(rows[:count]), model.score(rows)[:count])


def flipped(content):
    return content[:900] + bytes([content[900] ^ 4]) + content[901:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flipped, "hash"),
        (lambda content: content[:-100], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: bytes(MAX_BYTES + 1), "MiB"),
    ],
)
def test_a_damaged_file_never_reaches_the_runtime(tmp_path, damage, cause):
    path = tmp_path / INT8_NAME
    path.write_bytes(damage(export_int8(random_network(1), layout=1)))
    with pytest.raises(ModelError, match=f"{INT8_NAME}.*{cause}"):
        Int8Network.load(path, layout=1)


def test_a_model_for_other_state_vectors_is_refused(tmp_path):
    save_model(random_network(1), tmp_path, layout=1)
    with pytest.raises(ModelError, match=r"version 1.*version 2"):
        Int8Network.load(tmp_path, layout=2)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"{INT8_NAME}: No such file"):
        Int8Network.load(tmp_path, layout=1)


def test_running_a_model_is_quiet_and_imports_no_training_code(tmp_path):
    save_model(random_network(2), tmp_path, layout=1)
    program = (
        "import sys, pathlib, numpy; from modegate.models.interpreter import Int8Network;"
        "Int8Network.load(pathlib.Path(sys.argv[1]), 1).score(numpy.zeros((3, 10)));"
        "print({'tflite', 'flatbuffers', 'safetensors', 'modegate.models.column'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")

"""Exports the shipped weights to int8 and scores fixed rows, on whichever processor runs this. Prints JSON."""

import json
import os

import numpy as np

from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.models.export import export_int8
from modegate.models.files import SHIPPED, WEIGHTS_NAME
from modegate.models.heads import OUTPUT_STEP
from modegate.models.interpreter import Int8Network
from modegate.models.weights import load_weights

weights = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT)
rows = np.random.RandomState(0).uniform(0, 1, (512, weights.active.inputs)).astype(np.float32)
networks = {"shipped": Int8Network.load(SHIPPED, LAYOUT), "exported": Int8Network(export_int8(weights, LAYOUT))}
steps = {name: np.rint(network.outputs(rows) / OUTPUT_STEP).tolist() for name, network in networks.items()}
print(json.dumps({"machine": os.uname().machine, **steps}))

"""Exports the shipped weights, scores fixed rows and replays on TFLite's reference kernels. Prints JSON."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.agent.simulation.comparison import run_policy
from modegate.agent.simulation.trace_file import read_trace
from modegate.models import interpreter
from modegate.models.export import export_int8
from modegate.models.files import SHIPPED, WEIGHTS_NAME
from modegate.models.heads import OUTPUT_STEP
from modegate.models.interpreter import Int8Network
from modegate.models.weights import load_weights

weights = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT)
rows = np.random.RandomState(0).uniform(0, 1, (512, weights.active.inputs)).astype(np.float32)
networks = {"shipped": Int8Network.load(SHIPPED, LAYOUT), "exported": Int8Network(export_int8(weights, LAYOUT))}
steps = {name: np.rint(network.outputs(rows) / OUTPUT_STEP).tolist() for name, network in networks.items()}

# The fast kernels round otherwise on x86 than on ARM. These do not, so they show whether anything else differs.
interpreter.OpResolverType = SimpleNamespace(BUILTIN_WITHOUT_DEFAULT_DELEGATES=interpreter.OpResolverType.BUILTIN_REF)
reference = run_policy(read_trace(Path(sys.argv[1])), "pnn", 0).coverage.overall
print(json.dumps({"machine": os.uname().machine, "reference": 100 * reference, **steps}))

"""Takes the gateway's place in its unit, and prints what the sandbox lets it do."""

import ctypes
import json
import os
from pathlib import Path

from modegate.agent.gateway.learn.trainer import POLICY
from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.models.export import export_int8
from modegate.models.files import SHIPPED, WEIGHTS_NAME
from modegate.models.interpreter import Int8Network
from modegate.models.weights import load_weights


def may(action) -> bool:
    try:
        action()
    except PermissionError:
        return False
    except OSError as error:
        return error.strerror in ("No such device", "No such device or address")  # let through, to no hardware
    return True


flags = os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK
found = {path.name: may(lambda path=path: os.open(path, flags)) for path in Path("/dev/trial").iterdir()}
found["clock"] = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) >= 0
found["idle"] = may(lambda: os.sched_setscheduler(0, POLICY, os.sched_param(0)))
found["export"] = may(lambda: Int8Network(export_int8(load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT), LAYOUT)))
found["write"] = may(Path("/srv/open-to-all/trial").touch)
print(json.dumps(found))

"""Whether an update may enter the round."""

import math
from collections.abc import Container

from .averaging import Contribution, length_of
from .differences import expand, most_bytes
from .messages import Update
from .model import Model
from .state import State
from .wire import RefusedError


def admit(
    state: State, model: Model, had: Container[str], name: str, update: Update, content: bytes
) -> Contribution | None:
    """`had` are the gateways already admitted to the open round. `None` declines. Raises `RefusedError`."""
    last_ended = state.round.number - (state.phase != "resting")
    if update.round == last_ended:
        raise RefusedError("duplicate" if name in state.last_accepted else "late")
    if update.lineage != model.lineage:
        raise RefusedError("wrong_lineage")
    if (update.round, update.version) != (state.round.number, model.version):
        raise RefusedError("stale")
    if name not in state.round.chosen:
        raise RefusedError("not_chosen")
    if name in had or name in state.round.declined:
        raise RefusedError("duplicate")
    size = model.active.vector.size
    if len(content) > most_bytes(size):
        raise RefusedError("oversized")
    if not update.samples:
        return None
    try:
        length = length_of(expand(content, size))
    except ValueError:
        raise RefusedError("malformed") from None
    if not math.isfinite(length):
        raise RefusedError("non_finite")
    return Contribution(content, length, update.samples)

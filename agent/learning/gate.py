"""The promotion gate: whether a candidate may replace the running model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import GAIN
from ...models.progressive import ProgressiveNetwork
from .columns import first_columns, learned_columns
from .history import History
from .local import worth_loss
from .scoring import heads_of

#: Learned columns may move the worth of this share of the old tasks' rows by more than this, in logarithms.
MOST_DISTURBED = 0.03
DISTURBANCE = 0.5
#: The share of its loss on held-out history by which a candidate must be better, or else may be worse.
MARGIN = 0.015
#: A running model may lead the shipped columns by this much by luck, which must not shut out every later fleet model.
LUCKY_LEAD = 0.05


class Verdict(NamedTuple):
    accepted: bool
    reason: str


def judge(
    candidate: ProgressiveNetwork,
    running: ProgressiveNetwork,
    history: History,
    anchors: NDArray[np.int8],
    *,
    must_improve: bool,
) -> Verdict:
    """A fleet's model need only do no harm here, since it may know traffic that has not come to this gateway yet."""
    if not all(np.isfinite(column.flat).all() for column in candidate.columns):
        return Verdict(False, "its weights are not finite")
    unlearned = first_columns(candidate, learned_columns(candidate))
    moved = heads_of(candidate, anchors)[:, GAIN] - heads_of(unlearned, anchors)[:, GAIN]
    disturbed = np.mean(~(np.abs(moved) <= DISTURBANCE))
    if disturbed > MOST_DISTURBED:
        return Verdict(False, f"it changes the worth of {disturbed:.0%} of the old tasks' rows")
    rows = history.part(held_out=True)
    if not len(rows):
        return Verdict(not must_improve, "there is no held-out history yet")
    after, now, without = (
        rows["weight"] @ worth_loss(rows, heads_of(network, rows["state"])[:, GAIN])
        for network in (candidate, running, unlearned)
    )
    # Also beside the columns that it stands on, or many small steps down would each pass.
    before = min(now, without) if must_improve or now < (1.0 - LUCKY_LEAD) * without else without
    change = float(after / before - 1.0)
    return Verdict(
        change <= (-MARGIN if must_improve else MARGIN), f"it changes the loss on held-out history by {change:+.1%}"
    )

"""A federation whose members are whole sites. Only it grows columns, so that every site has the same ones."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .model import Column, Grow, Model

#: In a site's state folder: the model that it is to go on from.
OFFER_NAME = "sites-model.json"
FORMAT = 1


class SiteResult(NamedTuple):
    model: Model
    #: Behind the updates that it accepted.
    samples: int
    wants_column: bool


def to_json(model: Model) -> dict[str, Any]:
    columns = [[column.task, b64encode(column.to_bytes()).decode()] for column in model.columns]
    return {"layout": model.layout, "trainable": model.trainable, "columns": columns}


def from_json(given: Mapping[str, Any]) -> Model:
    """Raises `ValueError`, `KeyError` or `TypeError`."""
    columns = tuple(Column.from_bytes(str(task), b64decode(content)) for task, content in given["columns"])
    if not columns:
        raise ValueError("no columns")
    return Model(int(given["layout"]), columns, trainable=bool(given["trainable"]))


def is_finite(model: Model) -> bool:
    return all(np.isfinite(column.vector).all() for column in model.columns)


def first_model(results: Sequence[SiteResult]) -> Model:
    """The model that most sites hold the columns of, among those that have learned anything."""
    lineages = [it.model.lineage for it in results]
    return max((it.model for it in results), key=lambda it: (it.trainable, lineages.count(it.lineage), len(it.columns)))


def next_model(model: Model, results: Sequence[SiteResult], grow: Grow, rng: np.random.Generator) -> Model:
    """`results` come from sites that were sent `model`. One that trained anything else is left out."""
    alike = [
        it
        for it in results
        if (it.model.lineage, it.model.active.shapes) == (model.lineage, model.active.shapes) and is_finite(it.model)
    ]
    if model.trainable and any(it.samples > 0 for it in alike):
        weights = [max(it.samples, 0) for it in alike]
        mean = np.average([it.model.active.vector - model.active.vector for it in alike], axis=0, weights=weights)
        model = model.moved(mean.astype(np.float32))
    if any(it.wants_column for it in alike):
        model = replace(model, columns=grow(model, rng), version=model.version + 1, trainable=True)
    return model

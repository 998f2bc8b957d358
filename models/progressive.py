"""The progressive network in floating point. The same weights score every row, so any number of rows will do."""

from dataclasses import dataclass

import numpy as np

from .column import LAYERS, Activations, Column
from .heads import MATCH, OUTPUT_LIMIT, Floats, filtered

#: The share of activations that an int8 range covers: one outlier must not coarsen all the rest.
CALIBRATION_QUANTILE = 0.9999


@dataclass(frozen=True)
class ProgressiveNetwork:
    """Only the last column, the active one, ever trains."""

    columns: tuple[Column, ...]

    @classmethod
    def first(cls, task: str, inputs: int, rng: np.random.Generator) -> "ProgressiveNetwork":
        return cls((Column.random(task, inputs, 0, rng),))

    @property
    def active(self) -> Column:
        return self.columns[-1]

    def grown(self, task: str, rng: np.random.Generator) -> "ProgressiveNetwork":
        """Freeze every column and add one that starts with the first one's answers and claims no row yet."""
        column = Column.random(task, self.active.inputs, len(self.columns), rng)
        for name, values in self.columns[0].parameters.items():
            column.parameters[name][:] = values
        column.parameters[f"weight{LAYERS - 1}"][:, MATCH] = 0
        column.parameters[f"bias{LAYERS - 1}"][MATCH] = 0
        column.ranges = self.columns[0].ranges
        return ProgressiveNetwork((*self.columns, column))

    def with_active(self, flat: Floats) -> "ProgressiveNetwork":
        return ProgressiveNetwork((*self.columns[:-1], self.active.with_parameters(flat)))

    def forward(self, rows: Floats) -> list[Activations]:
        passes: list[Activations] = []
        for column in self.columns:
            passes.append(column.forward(rows, passes))
        return passes

    def outputs(self, rows: Floats) -> Floats:
        """Every column's heads, as `[row, column, head]`."""
        heads = np.stack([own.layers[-1] for own in self.forward(rows)], axis=1)
        return np.asarray(heads.clip(-OUTPUT_LIMIT, OUTPUT_LIMIT))

    def score(self, rows: Floats) -> Floats:
        """The matching column's heads, as `[row, head]`."""
        return filtered(self.outputs(rows))

    def calibrate(self, rows: Floats) -> None:
        """Fit the active column's int8 ranges to `rows`. Frozen columns keep theirs."""
        hidden = self.forward(rows)[-1].layers[1:-1]
        self.active.ranges = np.array([np.quantile(layer, CALIBRATION_QUANTILE) for layer in hidden], np.float32)

"""Scores of predicted against true numbers."""

from typing import NamedTuple

import numpy as np

from medjax.metrics.classification import bootstrap_interval


class Errors(NamedTuple):
    """The labelled documents of a test set, against what was predicted for them."""

    truth: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray  # their numbers among all the documents

    def scores(self) -> dict[str, float]:
        """R² comes first; it is NaN if the labels are all alike."""
        errors, (explained, total) = self.predicted - self.truth, self.tallies().sum(axis=0)
        return {
            "r2": float(explained / total) if total else float("nan"),
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(np.abs(errors).mean()),
        }

    def tallies(self) -> np.ndarray:
        """[documents, 2]; R² is the ratio of the two columns' sums."""
        spread = (self.truth - self.truth.mean()) ** 2
        return np.column_stack([spread - (self.predicted - self.truth) ** 2, spread])

    def interval(self) -> tuple[float, float]:
        return bootstrap_interval(self.tallies())

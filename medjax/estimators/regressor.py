"""The base of the models that predict a number."""

from typing import Any

import numpy as np
lazy from sklearn.utils import RegressorTags

from medjax.arrays.processes import ProcessGroup
from medjax.data.labels.values import ValueCodec
from medjax.estimators import refit
from medjax.estimators.averaging import Pool
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.supervised import SupervisedLDA


class Regressor(SupervisedLDA):
    """`y` is a number for each document. Training sees it standardised; `coef_` is in its units."""

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | (
            {"beta": 0.1, "n_iter": 40} if self.preset == "auto" else {}
        )

    @property
    def intercept_(self) -> float:
        """The mean of the training labels."""
        return self.labels_.mean

    @property
    def class_weights_(self) -> np.ndarray:
        """How far each topic takes a prediction lower, and higher."""
        return np.vstack([-self.coef_, self.coef_])

    def predict(self, x: Any) -> np.ndarray:
        """`transform(x) @ coef_[0] + intercept_`."""
        return self.labels_.decode(self.task_scores(x))

    def _explained(self) -> tuple[list[Any], np.ndarray]:
        return [f"the difference from the mean, {self.intercept_:.4g}"], self.coef_

    def _learn_targets(self, y: Any, group: ProcessGroup) -> tuple[ValueCodec, np.ndarray]:
        return ValueCodec.learn(y, group)

    def _adopt_classifier(self, data: TrainingSet, coef: np.ndarray, pool: Pool | None) -> None:
        super()._adopt_classifier(data, coef, pool)
        if pool and data.settings.refit:
            targets, proportions = refit.held_out_proportions(data, pool)
            coef = refit.fit_ridge(proportions, targets, coef)
        self.coef_ = coef * np.float64(data.codec.spread)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


def known_values(data: TrainingSet) -> tuple[Any, Any]:
    """As regularisers take them: 1 where a value is known, and the values with 0 elsewhere."""
    return data.known.astype(np.int8), np.nan_to_num(data.targets)

"""The base of the models that are LDA under a regulariser of labels."""

from typing import Any, ClassVar

import numpy as np

from medjax.corpus import round_up
from medjax.estimators import tuning
from medjax.estimators.averaging import Pool
from medjax.estimators.linear import LinearModel
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.settings import setting
from medjax.storage.checkpoint import Checkpoint

REFIT_NEEDS = 200  # labelled documents
SMALL_CORPUS = 1_000_000  # tokens


class SupervisedLDA(LinearModel, RegularizedLDA):
    """The regulariser's state must have a `coef`. A label of None informs only the topics."""

    refit: bool | None = setting("Refit the weights on held-out proportions.", kind=bool)
    tune: bool = setting(
        "Search the loss's weights on a validation split.", False, bool, recorded=False
    )

    # The fields of the regulariser that `tune` searches, with the multiples that it tries.
    searched: ClassVar[dict[str, tuple[float, ...]]] = {}

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """One rule for every corpus, chosen on validation splits of training data."""
        plain = super().defaults(data) | {"n_iter": 50, "refit": False}
        if self.preset == "paper":
            return plain
        return plain | {
            "n_topics": max(min(round_up(data.n_tokens // 1000), 200), 10),
            "n_iter": 40 if data.n_tokens < SMALL_CORPUS else 20,
            "damp_counts": True,
            "refit": data.n_teachers >= REFIT_NEEDS,
            "inference_steps": 3,  # Further steps let a few rare words decide.
        }

    def prepare(self, x: Any, y: Any = None, checkpoint: Checkpoint | None = None) -> TrainingSet:
        data = super().prepare(x, y, checkpoint)
        if data.settings.refit and (usable := data.n_teachers) < REFIT_NEEDS:
            raise ValueError(f"refit needs {REFIT_NEEDS} labelled documents; there are {usable}")
        is_resuming = checkpoint and checkpoint.path.exists()
        return tuning.search(self, data) if self.tune and not is_resuming else data

    def _counts_characters(self) -> bool:
        return self.preset == "auto"

    def _adopt_classifier(self, data: TrainingSet, coef: np.ndarray, pool: Pool | None) -> None:
        if len(coef) != data.targets.shape[1]:
            raise TypeError("the regulariser's state needs a coef, with a row for each task")
        self._set_weights(data, coef)

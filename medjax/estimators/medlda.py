"""MedLDA, and its forms with other losses."""

from typing import Any, ClassVar

import numpy as np

from medjax.duals import hinge, rules
from medjax.estimators.classifier import Classifier
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.regressor import Regressor, known_values
from medjax.estimators.settings import Settings, setting
from medjax.models import lda, medlda
from medjax.regularizers import smooth
from medjax.regularizers.max_margin import MaxMargin

C = "The weight of the loss."
MARGIN = "The score that each training label should reach."
TUBE = "The error that costs nothing, in standard deviations."
C_STEPS, MARGIN_STEPS = (1, 1 / 4, 4), (1, 1 / 3, 3)


class MedLDASettings(Settings):
    """Also in the terms of `models.medlda`."""

    @property
    def config(self) -> medlda.Config:
        variant = medlda.VARIANTS[self.variant]._replace(
            svm_passes=self.svm_passes or None, doc_epsilon=self.doc_epsilon, shrink=self.shrink
        )
        return medlda.Config(self.n_topics, variant)

    @property
    def hyper(self) -> medlda.Hyper:
        return medlda.Hyper(*(getattr(self, name) for name in medlda.Hyper._fields))


class MedLDA(Classifier):
    """Topics and a max-margin classifier over them, learnt together (Chen and Zhu 2019).

    `x` is a list of texts, a list of token lists or a documents x words count matrix. `y` is a
    sequence of labels, a sequence of label lists or a 0/1 matrix, and `predict` answers in the same
    form. A document whose label is None informs only the topics.

    A setting left at None takes the preset's value, and `settings_` holds them all as resolved.
    `medjax train --help` describes each.
    """

    name: ClassVar[str] = "medlda"
    searched = {"c": C_STEPS, "margin": MARGIN_STEPS}
    _settings_type = MedLDASettings

    c: float | None = setting(C)
    margin: float | None = setting(MARGIN)
    variant: str | None = setting("The paper's variant.", kind=str, choices=tuple(medlda.VARIANTS))
    svm_passes: int | None = setting(
        "The classifier's passes; 0 runs it to convergence.", kind=int, low=0, high=10**6
    )
    doc_epsilon: bool | None = setting("Let each document lower the threshold.", kind=bool)
    shrink: bool | None = setting("Let later passes skip what is clear of the margin.", kind=bool)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data) | {
            "c": 3,
            "margin": 10,
            "variant": "full",
            "svm_passes": lambda s: medlda.VARIANTS[s.variant].svm_passes or 0,
            "doc_epsilon": False,
            "shrink": False,
        }
        if self.preset == "paper":
            steps = 10 if data.codec.form == "single" else 20  # Signs settle later than ranks.
            return chosen | {"n_topics": 200, "n_iter": 20, "inference_steps": steps}
        # One matrix product beats picking support vectors, so `full` is never the fastest.
        chosen["variant"] = lambda s: (
            "monte_carlo" if s.n_topics <= lda.DENSE_WINS_UP_TO else "coordinate_descent"
        )
        return chosen | _hinge_defaults(data) | ({} if self.variant else {"svm_passes": 3})

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        s = data.settings
        return MaxMargin(data.targets, s.c, s.margin, solver=s.config.variant.solver)

    def _config(self, settings: Settings) -> lda.Config:
        return lda.Config(settings.n_topics, settings.config.variant.sampler, settings.doc_epsilon)


class CrammerSingerMedLDA(Classifier):
    """MedLDA with one margin between a document's class and its best rival."""

    name: ClassVar[str] = "crammer_singer"
    searched = MedLDA.searched

    c: float | None = setting(C)
    margin: float | None = setting(MARGIN)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data) | _hinge_defaults(data)
        # One lead over the best rival does the work of a margin on each side of 0.
        return chosen | ({"margin": 25} if data.codec.is_exclusive else {})

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        if data.codec.form != "single":
            raise ValueError("crammer_singer needs one class for each document; use medlda")
        rule = rules.CrammerSinger() if data.codec.is_exclusive else hinge.Hinge()
        return MaxMargin(data.targets, data.settings.c, data.settings.margin, rule)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags


class MedLDARegressor(Regressor):
    """MedLDA for a number, with the ε-insensitive loss."""

    name: ClassVar[str] = "medlda_regressor"
    searched = {"c": C_STEPS}

    c: float | None = setting(C)
    tube: float | None = setting(TUBE, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"c": np.clip(data.typical_length / 25, 1, 4), "tube": 0.1}

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        known, values = known_values(data)
        return MaxMargin(known, data.settings.c, data.settings.tube, rules.Insensitive(values))


class LogisticLDA(Classifier):
    """MedLDA with the logistic loss in place of the hinge. Override `loss` for another."""

    name: ClassVar[str] = "logistic_lda"
    searched = {"c": C_STEPS}

    c: float | None = setting(C)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"c": 128}

    def loss(self, data: TrainingSet) -> Any:
        """A function from [documents, tasks] scores and labels to each document's loss."""
        return smooth.softmax if data.codec.is_exclusive else smooth.logistic

    def regularizer(self, data: TrainingSet) -> smooth.Smooth:
        return smooth.Smooth(data.targets, data.settings.c, smooth.Objective(self.loss(data)))


def _hinge_defaults(data: TrainingSet) -> dict[str, Any]:
    if data.codec.is_binary:  # The pull on a token is in proportion to cℓ / N_d.
        return {"c": 16, "margin": np.clip(data.typical_length / 50, 1, 3)}
    return {"c": 8, "margin": 10} if data.codec.is_exclusive else {"c": 16, "margin": 2.5}

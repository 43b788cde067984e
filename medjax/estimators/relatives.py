"""Other supervised topic models: Gibbs MedLDA, sLDA and DiscLDA."""

from typing import Any, ClassVar

import numpy as np

from medjax.estimators.classifier import Classifier
from medjax.estimators.medlda import MARGIN, TUBE, C
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.regressor import Regressor, known_values
from medjax.estimators.settings import Settings, setting
from medjax.regularizers import augmented, smooth
from medjax.regularizers.augmented import Augmented
from medjax.regularizers.knowledge import ClassTopics

_VARIANCE = "The prior variance of a topic's weight."
_OWN_TOPICS_LOG_ODDS = 8


class GibbsMedLDA(Classifier):
    """The expected hinge loss, sampled by data augmentation, with a task for each class."""

    name: ClassVar[str] = "gibbs_medlda"

    c: float | None = setting(C)
    margin: float | None = setting(MARGIN)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"c": 4, "margin": 10}

    def regularizer(self, data: TrainingSet) -> Augmented:
        s = data.settings
        return Augmented(data.targets, augmented.Margin(data.targets, s.c, s.margin))


class GibbsMedLDARegressor(Regressor):
    """The expected ε-insensitive loss, sampled by data augmentation."""

    name: ClassVar[str] = "gibbs_medlda_regressor"

    c: float | None = setting(C)
    tube: float | None = setting(TUBE, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"c": 16, "tube": 0.1}

    def regularizer(self, data: TrainingSet) -> Augmented:
        known, values = known_values(data)
        return Augmented(known, augmented.Tube(values, data.settings.c, data.settings.tube))


class SLDA(Classifier):
    """Supervised LDA: the label is drawn from a softmax, or sigmoids, of the tokens' topics."""

    name: ClassVar[str] = "slda"
    searched = {"variance": (1, 1 / 10, 10)}

    variance: float | None = setting(_VARIANCE)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"variance": 100}

    def regularizer(self, data: TrainingSet) -> smooth.Likelihood:
        loss = smooth.softmax if data.codec.is_exclusive else smooth.logistic
        return smooth.Likelihood(data.targets, data.settings.variance, smooth.Objective(loss))


class SLDARegressor(Regressor):
    """Supervised LDA: the label is normal, about a linear function of the tokens' topics."""

    name: ClassVar[str] = "slda_regressor"
    searched = SLDA.searched

    variance: float | None = setting(_VARIANCE)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"variance": 100}

    def regularizer(self, data: TrainingSet) -> Augmented:
        known, values = known_values(data)
        return Augmented(known, augmented.Normal(values), data.settings.variance)


class DiscLDA(Classifier):
    """DiscLDA with the block map: each class has topics of its own, and the last are shared."""

    name: ClassVar[str] = "disclda"

    class_topics: int | None = setting("The topics that each class has to itself.", kind=int)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen, n_classes = super().defaults(data), len(data.codec.classes)
        return chosen | {
            "n_topics": max(chosen["n_topics"], n_classes + 1),
            "label_start": 0,  # The first sweep does more.
            "class_topics": lambda s: max(4 * s.n_topics // (5 * n_classes), 1),
        }

    def regularizer(self, data: TrainingSet) -> ClassTopics:
        each, n_topics = data.settings.class_topics, data.settings.n_topics
        n_classes = len(data.codec.classes)
        if n_topics <= each * n_classes:
            raise ValueError(
                f"n_topics must be over {each * n_classes:,}, to give {n_classes:,} classes "
                f"{each:,} each and leave one to share"
            )
        owners: Any = (np.arange(n_topics) // each == np.arange(n_classes)[:, None]).astype(np.int8)
        return ClassTopics(
            data.targets, owners[1:] - owners[:1] if data.codec.is_binary else owners
        )

    def _log_odds_scale(self, settings: Settings) -> float:
        return _OWN_TOPICS_LOG_ODDS

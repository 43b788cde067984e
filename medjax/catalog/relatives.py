"""Other supervised topic models: Gibbs MedLDA, sLDA and DiscLDA."""

from typing import Any

import numpy as np

from medjax.estimators.common_settings import MARGIN, TUBE, C, topics_up_to
from medjax.estimators.settings import Derived, NewDefault, setting
from medjax.estimators.supervised import CLASS_TOPICS, Classifier, Regressor, known_values
from medjax.estimators.training_set import TrainingSet
from medjax.regularizers import augmented, smooth
from medjax.regularizers.augmented import Augmented
from medjax.regularizers.knowledge import ClassTopics

__all__ = ["SLDA", "DiscLDA", "GibbsMedLDA", "GibbsMedLDARegressor", "SLDARegressor"]

_VARIANCE = setting("The variance of the normal prior on a topic's weight.").defaults_to(100)
_OWN_TOPICS_LOG_ODDS = 8


class GibbsMedLDA(Classifier):
    """MedLDA with the expected hinge loss, which is sampled and needs no SVM solver.

    Each class is a task, whose factor exp(-2c max(0, ℓ - y η · z̄)) becomes Gaussian given an
    inverse Gaussian variable. A token's time grows with K times the number of classes.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.GibbsMedLDA(n_topics=20).fit(texts, labels)
        >>> model.coef_.shape
        (10, 20)

    Reference:
        Zhu, Chen, Perkins and Zhang 2014.
    """

    name = "gibbs_medlda"

    c = C.defaults_to(4)
    margin = MARGIN.defaults_to(10)

    def regularizer(self, data: TrainingSet) -> Augmented:
        s = data.settings
        return Augmented(data.targets, augmented.Margin(data.targets, s.c, s.margin))


class GibbsMedLDARegressor(Regressor):
    """Gibbs MedLDA for a number. Start here if your text has one to predict.

    A standardised label's factor is exp(-2c max(0, |y - η · z̄| - ε)), which is a hinge on each
    side, and is sampled by data augmentation.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> is_stats = [float(label == "stats") for label in labels]
        >>> model = medjax.GibbsMedLDARegressor(n_topics=20).fit(texts, is_stats)
        >>> model.coef_.shape
        (1, 20)

    Reference:
        Zhu, Chen, Perkins and Zhang 2014.
    """

    name = "gibbs_medlda_regressor"

    c = C.defaults_to(16)
    tube = TUBE.defaults_to(0.1)

    def regularizer(self, data: TrainingSet) -> Augmented:
        known, values = known_values(data)
        return Augmented(known, augmented.Tube(values, data.settings.c, data.settings.tube))


class SLDA(Classifier):
    """Supervised LDA, in which the label is generated along with the words.

    It is drawn from softmax(η z̄), or for several labels each from a sigmoid, where z̄ is the mean of
    the tokens' topics. A token's time grows with K times the number of classes.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.SLDA(n_topics=20).fit(texts, labels)
        >>> len(model.classes_)
        10

    Reference:
        Wang et al. 2009.
    """

    name = "slda"
    searched = {"variance": (1, 1 / 10, 10)}

    variance = _VARIANCE

    def regularizer(self, data: TrainingSet) -> smooth.Likelihood:
        loss = smooth.softmax if data.codec.is_exclusive else smooth.logistic
        return smooth.Likelihood(data.targets, data.settings.variance, smooth.Objective(loss))


class SLDARegressor(Regressor):
    """Supervised LDA for a number, which is generated along with the words.

    It is drawn from N(η · z̄, σ²), where z̄ is the mean of the tokens' topics and σ² is learnt.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> is_stats = [float(label == "stats") for label in labels]
        >>> model = medjax.SLDARegressor(n_topics=20).fit(texts, is_stats)
        >>> model.predict(texts[:3]).shape
        (3,)

    Reference:
        Blei and McAuliffe 2007.
    """

    name = "slda_regressor"
    searched = SLDA.searched

    variance = _VARIANCE

    def regularizer(self, data: TrainingSet) -> Augmented:
        known, values = known_values(data)
        return Augmented(known, augmented.Normal(values), data.settings.variance)


def _more_than_classes(usual: Derived) -> Derived:
    return Derived(
        f"{usual.text}; and more than there are classes",
        lambda data: max(usual.of_data(data), len(data.codec.classes) + 1),
    )


class DiscLDA(Classifier):
    """LDA in which each class has topics to itself, and the last topics are shared.

    A training document may use only its own classes' topics and the shared ones. This is the fixed
    block map, not a learnt one, and it predicts from proportions, not from class likelihoods.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.DiscLDA(n_topics=20, class_topics=1).fit(texts, labels)
        >>> words = dict(zip(model.classes_, model.top_words(10)))
        >>> "filter" in words["signal"]
        True

    Reference:
        Lacoste-Julien et al. 2008.
    """

    name = "disclda"
    # Each class has a block of topics, in order, so other classes would move the blocks.
    family = Classifier.family._replace(
        starts_warm=lambda model, data: data.start.has_shape_of(data)
    )

    n_topics = NewDefault(_more_than_classes(CLASS_TOPICS), _more_than_classes(topics_up_to(100)))
    background = NewDefault(False)  # Its shared topics do that work.
    label_start = NewDefault(0)  # The first sweep does more.
    class_topics = setting("The topics that each class has to itself.", kind=int).defaults_to(
        Derived(
            "four fifths of K, shared among the classes",
            lambda data: lambda s: max(4 * s.n_topics // (5 * len(data.codec.classes)), 1),
        )
    )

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

    def log_odds_scale(self, data: TrainingSet) -> float:
        return _OWN_TOPICS_LOG_ODDS

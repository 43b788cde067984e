"""MedLDA, and its forms with other losses."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np

from medjax.duals import hinge, rules
from medjax.estimators.background import find_background
from medjax.estimators.common_settings import MARGIN, TUBE, C
from medjax.estimators.settings import (
    Derived,
    NewDefault,
    Settings,
    of_settings,
    per_topic,
    setting,
)
from medjax.estimators.supervised import Classifier, Regressor, known_values
from medjax.estimators.training_set import TrainingSet
from medjax.models import lda, medlda
from medjax.regularizers import smooth
from medjax.regularizers.max_margin import MaxMargin, Solver

__all__ = ["CrammerSingerMedLDA", "LogisticLDA", "MedLDA", "MedLDARegressor"]

_C_STEPS, _MARGIN_STEPS = (1, 1 / 4, 4), (1, 1 / 3, 3)
_HINGE_C = Derived(
    "8, or 16 for two classes or several labels", lambda data: 8 if data.codec.is_exclusive else 16
)


def _has_many_subjects(data: TrainingSet, s: Settings) -> bool:
    """Whether many classes of long text differ by subject, and their topics start apart.

    There a small α keeps each topic with its class, and a wide margin sharpens the classes.
    Elsewhere the two would make the topics copies of one another.
    """
    if not (data.codec.is_exclusive and data.codec.n_tasks >= 10):
        return False
    if not (s.background and s.label_start >= 0.5):
        return False
    return bool(data.typical_length >= 50 and find_background(data).any())


def _alpha(data: TrainingSet, s: Settings) -> float:
    return 0.005 if _has_many_subjects(data, s) else 10 / s.n_topics


def _margin(data: TrainingSet, s: Settings) -> float:
    """The pull on a token is in proportion to ℓ / N_d. A small class cannot bear much."""
    if not _has_many_subjects(data, s):
        return 10 if data.codec.form == "single" else 2.5
    by_size = data.n_labelled_docs / data.codec.n_tasks / 2
    return float(np.clip(min(data.typical_length / 4, by_size), 10, 40))


_ALPHA = Derived(
    "10/K, or 0.005 for ten classes or more with N from 50, a background and label_start from 0.5",
    lambda data: partial(_alpha, data),
)
_MARGIN = Derived(
    "10, or 2.5 for several labels. Where α's default is 0.005, the lesser of N/4 and half an "
    "average class's documents, from 10 to 40",
    lambda data: partial(_margin, data),
)


def _variant(s: Settings) -> str:
    """One matrix product beats picking support vectors, so `full` is never the fastest."""
    return "monte_carlo" if s.n_topics <= lda.DENSE_WINS_UP_TO else "coordinate_descent"


def _variants_passes(s: Settings) -> int:
    return medlda.VARIANTS[s.variant].svm_passes or 0


class MedLDASettings(Settings):
    """Also in the terms of `models.medlda`."""

    @property
    def config(self) -> medlda.Config:
        variant = medlda.VARIANTS[self.variant]._replace(
            svm_passes=self.svm_passes or None, doc_epsilon=self.doc_epsilon, shrink=self.shrink
        )
        return medlda.Config(self.n_topics - getattr(self, "background", False), variant)

    @property
    def hyper(self) -> medlda.Hyper:
        return medlda.Hyper(*(getattr(self, name, 0.0) for name in medlda.Hyper._fields))

    @property
    def sampler_kind(self) -> str:
        return self.config.variant.sampler


class MedLDA(Classifier):
    """Readable topics and a max-margin classifier over them, learnt together.

    Start here if your text has labels. A document's score for a label is κ · z̄, its topic
    proportions times that label's weights. Training minimises LDA's objective plus the hinge loss
    2c Σ max(0, ℓ - y κ · z̄), so the topics both explain the words and part the classes.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.MedLDA(n_topics=20).fit(texts, labels)
        >>> model.predict(["Design a digital lowpass filter"]).tolist()
        ['signal']

    Reference:
        Chen and Zhu 2019, "Efficient Learning Algorithm for Maximum Entropy Discrimination Topic
        Models".
    """

    name = "medlda"
    searched = {"c": _C_STEPS, "margin": _MARGIN_STEPS}
    settings_type = MedLDASettings

    n_topics = NewDefault(paper=200)
    n_iter = NewDefault(paper=20)
    c = C.defaults_to(_HINGE_C, paper=3)
    margin = MARGIN.defaults_to(_MARGIN, paper=10)
    alpha = NewDefault(_ALPHA, per_topic(10))
    label_start = NewDefault(
        Derived(
            "0.8; 0.5 for two classes; 0.7 for several labels",
            lambda x: 0.8 if x.codec.is_exclusive else 0.5 if x.codec.is_binary else 0.7,
        ),
        paper=0,
    )
    variant = setting(
        "Which of the paper's samplers, solvers and preprocessings to combine.",
        kind=str,
        choices=tuple(medlda.VARIANTS),
    ).defaults_to(
        of_settings("monte_carlo up to K = 256, then coordinate_descent", _variant), paper="full"
    )
    svm_passes = setting(
        "The classifier's passes in an iteration; 0 runs it to convergence.",
        kind=int,
        low=0,
        high=10**6,
    ).defaults_to(
        Derived(
            "3, or those of a variant that you give",
            lambda data: _variants_passes if data.params["variant"] else 3,
        ),
        paper=of_settings("the variant's", _variants_passes),
    )
    doc_epsilon = setting(
        "Let each document lower ε to suit its own weights.", kind=bool
    ).defaults_to(False)
    shrink = setting(
        "Let the classifier's later passes skip what is clear of the margin.", kind=bool
    ).defaults_to(False)
    # Signs settle later than ranks.
    inference_steps = NewDefault(
        paper=Derived(
            "10, or 20 for several labels", lambda x: 10 if x.codec.form == "single" else 20
        )
    )

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        s = data.settings
        return MaxMargin(data.targets, s.c, s.margin, solver=s.config.variant.solver)


class CrammerSingerMedLDA(Classifier):
    """MedLDA with one margin, between a document's class and its best rival.

    It is for documents with one class each. The loss is 2c Σ max_l (ℓ [l ≠ y] + s_l - s_y), where
    s_l = κ_l · z̄. With two classes it is MedLDA.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.CrammerSingerMedLDA(n_topics=20).fit(texts, labels)
        >>> model.decision_function(texts[:3]).shape
        (3, 10)

    Reference:
        Chen and Zhu 2019, with Crammer and Singer's loss.
    """

    name = "crammer_singer"
    searched = MedLDA.searched
    multi_label = False

    c = C.defaults_to(_HINGE_C._replace(text="8, or 16 for two classes"))
    # One lead over the best rival does the work of a margin on each side of 0.
    margin = MARGIN.defaults_to(
        Derived("25, or 10 for two classes", lambda data: 10 if data.codec.is_binary else 25)
    )

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        if data.codec.form != "single":
            raise ValueError("crammer_singer needs one class for each document; use medlda")
        rule = rules.CrammerSinger() if data.codec.is_exclusive else hinge.Hinge()
        return MaxMargin(data.targets, data.settings.c, data.settings.margin, rule)


class MedLDARegressor(Regressor):
    """MedLDA for a number, such as a rating or a price.

    The loss is ε-insensitive, 2c Σ max(0, |y - κ · z̄| - ε), on standardised labels.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> is_stats = [float(label == "stats") for label in labels]
        >>> model = medjax.MedLDARegressor(n_topics=20).fit(texts, is_stats)
        >>> model.predict(texts[:3]).shape
        (3,)

    Reference:
        Chen and Zhu 2019, with the loss of support vector regression.
    """

    name = "medlda_regressor"
    searched = {"c": _C_STEPS}

    c = C.defaults_to(Derived("N/25, from 1 to 4", lambda x: np.clip(x.typical_length / 25, 1, 4)))
    tube = TUBE.defaults_to(0.1)
    # The pull is the loss's slope only nearby, and a label inside the tube has none.
    reach = setting(
        "The most that a label may tilt its document's topics: a standard deviation of log weights."
    ).defaults_to(0.15, paper=1e10)
    svm_passes = setting("The regression's passes in an iteration.", kind=int).defaults_to(
        of_settings("c/3, from 3 to 50", lambda s: int(np.clip(s.c / 3, 3, 50))), paper=3
    )

    def regularizer(self, data: TrainingSet) -> MaxMargin:
        s, (known, values) = data.settings, known_values(data)
        rule, solver = rules.Insensitive(values), Solver(s.svm_passes)
        return MaxMargin(known, s.c, s.tube, rule, solver, s.reach)


class LogisticLDA(Classifier):
    """MedLDA with the softmax or logistic loss in place of the hinge.

    The weights κ are fitted by optax to c Σ loss(y, κ · z̄), and its gradient pulls on each
    document's topics. Subclass it and override `loss` to use any differentiable one.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.LogisticLDA(n_topics=20).fit(texts, labels)
        >>> model.predict_proba(texts[:3]).shape
        (3, 10)

    Reference:
        Chen and Zhu 2019, with a smooth loss.
    """

    name = "logistic_lda"
    searched = {"c": _C_STEPS}

    c = C.defaults_to(128)

    def loss(self, data: TrainingSet) -> Callable[[jax.Array, jax.Array], jax.Array]:
        """A function from [documents, tasks] scores and labels to each document's loss."""
        return smooth.softmax if data.codec.is_exclusive else smooth.logistic

    def regularizer(self, data: TrainingSet) -> smooth.Smooth:
        return smooth.Smooth(data.targets, data.settings.c, smooth.Objective(self.loss(data)))

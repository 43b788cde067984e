"""The bases of the models with labels, which by default are LDA under a regulariser of those."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metadata_routing import UNUSED

from medjax.corpus import round_up
from medjax.data.documents import Counted, Documents
from medjax.estimators import calibration, folds, refit, regularized, tuning
from medjax.estimators.background import find_background
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import LABEL_START, topics_for, topics_up_to
from medjax.estimators.heads import Classes, Link, Values
from medjax.estimators.settings import Derived, NewDefault, setting
from medjax.estimators.training_set import TrainingSet
from medjax.storage.checkpoint import Checkpoint

_LARGE_CORPUS = 1_000_000  # tokens
_MOST_TOPICS = 2000
_LOG_ODDS_AT_MARGIN = 4
_FEWEST_CALIBRATED = 20

type HeldOut = tuple[np.ndarray, np.ndarray]  # some documents' targets, and their proportions


def _complete(model: TopicModel, data: TrainingSet, saved: dict[str, Any]) -> TrainingSet:
    if getattr(data.settings, "background", False):
        data = _with_background(data)
    data = regularized.complete(model, data, saved)
    if data.settings.refit and (usable := data.n_labelled_docs) < refit.FEWEST_DOCS:
        raise ValueError(f"refit needs {refit.FEWEST_DOCS} labelled documents; there are {usable}")
    return tuning.search(model, data) if model.tune and not saved else data


def _with_background(data: TrainingSet) -> TrainingSet:
    if data.settings.n_topics < 2:
        raise ValueError("background takes a topic, so n_topics must be at least 2")
    words = find_background(data)
    return data.replace(background=words) if words.any() else data.with_settings(background=False)


def topics_for_classes(data: TrainingSet) -> int:
    """Past four a class, topics go to single authors and threads, unless there is much text.

    Labels that overlap, most of them rare, need more than classes do.
    """
    n_classes = len(data.codec.classes)
    least = (2 if data.codec.form == "single" else 4) * n_classes
    by_size = min(round_up(data.n_tokens // 20_000), 40)  # Similar corpora then share a program.
    return max(
        min(topics_for(data, 200), max(4 * n_classes, 10)), by_size, min(least, _MOST_TOPICS)
    )


def _sweeps(data: TrainingSet) -> int:
    return 20 if data.n_tokens >= _LARGE_CORPUS * (1 if data.codec.is_exclusive else 5) else 40


# The auto defaults were chosen on validation splits of training data.
_SETTINGS = regularized.SETTINGS | {
    "damp_counts": regularized.SETTINGS["damp_counts"].defaults_to(True, paper=False),
    # Further steps let a few rare words decide.
    "inference_steps": regularized.SETTINGS["inference_steps"].defaults_to(3, paper=20),
    "characters": NewDefault(True, paper=False),
    "refit": setting(
        "Refit the weights, on proportions inferred as if for new documents.",
        kind=bool,
    ).defaults_to(
        Derived(
            f"on from {refit.FEWEST_DOCS} labelled documents",
            lambda data: data.n_labelled_docs >= refit.FEWEST_DOCS,
        ),
        paper=False,
    ),
    "tune": setting(
        "Search the loss's weights on a validation split.", False, bool, recorded=False
    ),
}
CLASS_TOPICS = Derived(
    "four a class, from 10 to 200; for a few classes, up to 40 if there are 20,000 tokens for "
    "each; with under 1,000 tokens for each, as few as two a class; for many classes two each, or "
    "for several labels four, up to 2,000",
    topics_for_classes,
)
_CLASSIFIER_SETTINGS = _SETTINGS | {
    "n_topics": NewDefault(CLASS_TOPICS, paper=topics_up_to(100)),
    "n_iter": NewDefault(
        Derived(
            "40, or 20 from a million tokens; for two classes or several labels, five million",
            _sweeps,
        ),
        50,
    ),
    # With few classes a word's evidence is weak, and a rare word's is mostly noise.
    "beta": regularized.SETTINGS["beta"].defaults_to(
        Derived(
            "0.15 for two classes; else 0.2 over their number, and at least 0.01",
            lambda x: 0.15 if x.codec.n_tasks == 1 else max(0.2 / x.codec.n_tasks, 0.01),
        ),
        paper=0.01,
    ),
    # Among several labels, a common word may be all the evidence for a rare one.
    "background": setting(
        "Keep the last topic for the common words that all classes use alike.", kind=bool
    ).defaults_to(
        Derived(
            "on for single labels, if there are more topics than classes",
            lambda x: lambda s: x.codec.form == "single" and s.n_topics > len(x.codec.classes),
        ),
        paper=False,
    ),
    "label_start": LABEL_START.defaults_to(
        Derived(
            "0.5, or 0.7 for several labels", lambda x: 0.5 if x.codec.form == "single" else 0.7
        ),
        paper=0,
    ),
    "doc_start": setting(
        "How far `label_start` narrows from all of a class's topics (0) to a random one (1).",
        low=0,
        high=1,
    ).defaults_to(
        Derived("1, or 0 for several labels", lambda data: data.codec.form == "single"), paper=0
    ),
}
_REGRESSOR_SETTINGS = _SETTINGS | {
    "n_topics": NewDefault(topics_up_to(200), paper=topics_up_to(100)),
    "n_iter": NewDefault(40, paper=50),
    "beta": regularized.SETTINGS["beta"].defaults_to(0.1, paper=0.01),
}


class Classifier(TopicModel):
    """The base of every model that predicts classes, or several labels.

    `y` is a sequence of labels, a sequence of label lists or a 0/1 matrix, and `predict` answers in
    the same form. A document whose label is None informs only the topics.

    A subclass gives a `name`, any settings, and a `regularizer` whose state has a `coef`; or else
    it names another `family`.
    """

    head = Classes
    head_: Classes
    family = regularized.FAMILY._replace(settings=_CLASSIFIER_SETTINGS, complete=_complete)
    # The fields of the regulariser that `tune` searches, with the multiples that it tries.
    searched: ClassVar[dict[str, tuple[float, ...]]] = {}
    multi_label: ClassVar[bool] = True
    regularizer, keep_state = regularized.regularizer, regularized.keep_state
    word_starts = regularized.word_starts
    core_arguments, adopt = regularized.core_arguments, regularized.adopt
    __metadata_request__predict = {"x": UNUSED}
    __metadata_request__predict_proba = __metadata_request__decision_function = {"x": UNUSED}

    calibrate = setting(
        "Fit the probabilities to held-out rows. It takes one more fit, or up to five if small.",
        kind=bool,
    ).defaults_to(
        Derived(
            f"on from {_FEWEST_CALIBRATED} labelled documents",
            lambda data: data.n_labelled_docs >= _FEWEST_CALIBRATED,
        ),
        paper=False,
    )
    word_terms = setting(
        "Add a weight for each word to the topics', as strong as suits held-out rows.", kind=bool
    ).defaults_to(False)

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        """The second half of `fit`: train on what `prepare` returned, and calibrate."""
        if not folds.needs_folds(data):
            return super().fit_prepared(data, checkpoint)
        with folds.running(self, data, data.settings.word_terms) as data:
            super().fit_prepared(data, checkpoint)
            self.head_ = calibration.calibrated(self.head_, data, data.folds())
        return self

    @property
    def word_coef_(self) -> np.ndarray | None:
        """Tasks x words: the weight of each word's TF-IDF, if there are `word_terms`."""
        return self.head_.word_terms.coef if self.head_.word_terms else None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted."""
        return self.head_.codec.classes

    def decision_function(self, x: Documents | Counted) -> np.ndarray:
        """`task_scores`, but with two classes it is flat, and positive for the second."""
        scores = self.task_scores(x)
        return scores[:, 0] if self.head_.codec.is_binary else scores

    def predict(self, x: Documents | Counted, min_confidence: float = 0) -> Any:
        """The best class of each document or, if multi-label, every label that scores above 0.

        With `min_confidence`, the result is a list with None for each document that is under it.
        """
        if not 0 <= min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1; got {min_confidence!r}")
        counted = self.count(x)
        scores = self.task_scores(counted)
        labels = self.head_.codec.decode(scores)
        if not min_confidence:
            return labels
        answered = self.head_.trust(scores, counted) >= min_confidence
        labels = labels if isinstance(labels, list) else labels.tolist()
        return [label if sure else None for label, sure in zip(labels, answered, strict=True)]

    def predict_proba(self, x: Documents | Counted) -> np.ndarray:
        """A column for each of `classes_`. They are calibrated only if `settings_.calibrate`."""
        scores = self.task_scores(x)
        return self.head_.probabilities(scores)

    def log_odds_scale(self, data: TrainingSet) -> float:
        """What turns the regulariser's own scores into rough log odds, if there is no refit."""
        return _LOG_ODDS_AT_MARGIN / getattr(data.settings, "margin", _LOG_ODDS_AT_MARGIN)

    def make_head(self, data: TrainingSet, coef: np.ndarray, held_out: HeldOut | None) -> Classes:
        """From the regulariser's weights, refitted if there are `held_out` proportions."""
        if held_out is None:
            return Classes(coef, data.codec, Link(self.log_odds_scale(data)))
        targets, proportions = held_out
        threshold = refit.threshold(data.codec)
        coef = refit.fit_logistic(proportions, targets > 0, coef, data.codec.is_exclusive)
        return Classes(coef - threshold, data.codec, Link(1.0, threshold))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The checks score on blobs that differ in their sums, which proportions cannot see.
        tags.classifier_tags = ClassifierTags(multi_label=self.multi_label, poor_score=True)
        tags.estimator_type = "classifier"
        return tags


class Regressor(TopicModel):
    """The base of every model that predicts a number.

    `y` is a number for each document, or None. Training sees it standardised, and `coef_` is in its
    own units. A subclass is as for `Classifier`.
    """

    head = Values
    family = regularized.FAMILY._replace(settings=_REGRESSOR_SETTINGS, complete=_complete)
    searched: ClassVar[dict[str, tuple[float, ...]]] = {}
    regularizer, keep_state = regularized.regularizer, regularized.keep_state
    word_starts = regularized.word_starts
    core_arguments, adopt = regularized.core_arguments, regularized.adopt
    __metadata_request__predict = {"x": UNUSED}

    @property
    def intercept_(self) -> float:
        """The mean of the training labels."""
        return self.head_.codec.mean

    def predict(self, x: Documents | Counted) -> np.ndarray:
        """`transform(x) @ coef_[0] + intercept_`."""
        scores = self.task_scores(x)
        return self.head_.codec.decode(scores)

    def make_head(self, data: TrainingSet, coef: np.ndarray, held_out: HeldOut | None) -> Values:
        """From the regulariser's weights, refitted if there are `held_out` proportions."""
        if held_out is not None:
            coef = refit.fit_ridge(held_out[1], held_out[0], coef)
        return Values(coef * np.float64(data.codec.spread), data.codec)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


def known_values(data: TrainingSet) -> tuple[Any, Any]:
    """As regularisers take them: 1 where a value is known, and the values with 0 elsewhere."""
    return data.known.astype(np.int8), np.nan_to_num(data.targets)

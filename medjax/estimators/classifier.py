"""The base of the models that predict classes."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
lazy from sklearn.utils import ClassifierTags

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import round_up
from medjax.data.documents import Counted
from medjax.data.labels.classes import LabelCodec
from medjax.estimators import refit
from medjax.estimators.averaging import Pool
from medjax.estimators.linear import LinearModel
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.estimators.supervised import SMALL_CORPUS, SupervisedLDA
from medjax.metrics.classification import Comparison
from medjax.storage import parts

_LOG_ODDS_AT_MARGIN = 4
_MOST_TOPICS = 2000


class LinearClassifier(LinearModel):
    """`y` is a sequence of labels, a sequence of label lists or a 0/1 matrix.

    `predict` answers in the same form.
    """

    if TYPE_CHECKING:  # Set by `fit`: the scale and shift from scores to log odds.

        @cached_property
        def calibration_(self) -> tuple[float, ...]: ...

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_.classes

    @property
    def class_weights_(self) -> np.ndarray:
        """`coef_` with a row for each of `classes_`, even when there are just two."""
        return self.labels_.class_scores(self.coef_.T).T

    def decision_function(self, x: Any) -> np.ndarray:
        """`transform(x) @ coef_.T`. With two classes it is flat, and positive for the second."""
        scores = self.task_scores(x)
        return scores[:, 0] if self.labels_.is_binary else scores

    def predict(self, x: Any, min_confidence: float = 0) -> Any:
        """The best class of each document or, if multi-label, every label that scores above 0.

        With `min_confidence`, the result is a list with None for each document that is under it.
        """
        if not 0 <= min_confidence <= 1:
            raise ValueError(f"min_confidence must be from 0 to 1; got {min_confidence!r}")
        counted = self.count(x)
        scores = self.task_scores(counted)
        labels = self.labels_.decode(scores)
        if not min_confidence:
            return labels
        answered = self.answers(scores, counted, min_confidence)
        labels = labels if isinstance(labels, list) else labels.tolist()
        return [label if sure else None for label, sure in zip(labels, answered, strict=True)]

    def predict_proba(self, x: Any) -> np.ndarray:
        """A column for each class. They are calibrated only if `settings_.refit`."""
        return self._probabilities(self.task_scores(x))

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """From `task_scores`, the probability given to each document's whole prediction."""
        probabilities = self._probabilities(scores)
        if self.labels_.form == "single":
            return probabilities.max(axis=1)
        return np.where(scores > 0, probabilities, 1 - probabilities).prod(axis=1)

    def answers(self, scores: np.ndarray, counted: Counted, min_confidence: float) -> np.ndarray:
        """Which documents reach `min_confidence`. One with no known word reaches only 0."""
        return self._trust(scores, counted) >= min_confidence

    def _trust(self, scores: np.ndarray, counted: Counted) -> np.ndarray:
        return self.confidence(scores) * (counted.known_words > 0)

    def _compare(self, y: Any, scores: np.ndarray, counted: Counted) -> Comparison:
        comparison = self.labels_.compare(y, scores)
        return comparison._replace(confidence=self._trust(scores, counted)[comparison.rows])

    def _explained(self) -> tuple[list[Any], np.ndarray]:
        return self.classes_.tolist(), self.class_weights_

    def _learn_targets(self, y: Any, group: ProcessGroup) -> tuple[LabelCodec, np.ndarray]:
        return LabelCodec.learn(y, group)

    def _pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        header, arrays = super()._pack()
        return header | {"calibration": self.calibration_}, arrays

    def _unpack(self, header: dict[str, Any], arrays: parts.Arrays) -> None:
        super()._unpack(header, arrays)
        self.calibration_ = tuple(header["calibration"])

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        scale, shift = self.calibration_
        log_odds = scores.astype(np.float64) * scale + shift
        if self.labels_.form != "single":
            return 0.5 + 0.5 * np.tanh(log_odds / 2)
        logits = self.labels_.class_scores(log_odds / 2 if self.labels_.is_binary else log_odds)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The checks score on blobs that differ in their sums, which proportions cannot see.
        tags.classifier_tags = ClassifierTags(multi_label=True, poor_score=True)
        tags.estimator_type = "classifier"
        return tags


class Classifier(LinearClassifier, SupervisedLDA):
    """A classifier that is LDA under a regulariser."""

    label_start: float | None = setting(
        "The share of tokens that start in their class's topics.", low=0, high=1
    )

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data) | {"label_start": 0}
        if self.preset == "paper":
            return chosen
        n_classes = len(data.codec.classes)
        chosen |= {
            "n_topics": max(chosen["n_topics"], min(2 * n_classes, _MOST_TOPICS)),
            # With few classes a word's evidence is weak, and a rare word's is mostly noise.
            "beta": max(0.2 / max(n_classes, 2), 0.01),
            # A class's topics start alike, and only the longer run has time to part them.
            "label_start": 0.5 if data.n_tokens < SMALL_CORPUS else 0.3,
        }
        if data.codec.form == "single":
            return chosen
        # Labels that overlap, most of them rare, need more topics and a firmer start.
        n_topics = max(chosen["n_topics"], min(round_up(4 * n_classes), _MOST_TOPICS))
        return chosen | {"n_topics": n_topics, "n_iter": 40, "label_start": 0.7}

    def _log_odds_scale(self, settings: Settings) -> float:
        """What turns the regulariser's own scores into rough log odds."""
        return _LOG_ODDS_AT_MARGIN / getattr(settings, "margin", _LOG_ODDS_AT_MARGIN)

    def _adopt_classifier(self, data: TrainingSet, coef: np.ndarray, pool: Pool | None) -> None:
        super()._adopt_classifier(data, coef, pool)
        self.calibration_ = (self._log_odds_scale(data.settings), 0.0)
        if pool and data.settings.refit:
            targets, proportions = refit.held_out_proportions(data, pool)
            positive, exclusive = targets > 0, data.codec.is_exclusive
            threshold = 0.0 if data.codec.form == "single" else refit.THRESHOLD
            self.coef_ = refit.fit_logistic(proportions, positive, coef, exclusive) - threshold
            self.calibration_ = (1.0, threshold)

"""What classifiers and regressors share: scores that are linear in the topic proportions."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from medjax.data.documents import Counted
from medjax.engines.inference import word_shares
from medjax.estimators.explanation import Explanation
from medjax.estimators.learner import Learner
from medjax.estimators.preparation import TrainingSet
from medjax.storage import parts

_ALARMING_TRAINED_SHARE = 0.5
_log = logging.getLogger("medjax")


class LinearModel(Learner):
    @property
    def class_weights_(self) -> np.ndarray:
        raise NotImplementedError

    def task_scores(self, x: Any) -> np.ndarray:
        """`transform(x) @ coef_.T`."""
        return self.transform(x) @ self.coef_.T

    def score(self, x: Any, y: Any = None) -> float:
        """Accuracy; micro-F1 if multi-label; R² for a regression."""
        return next(iter(self.compare(x, y).scores().values()))

    def compare(self, x: Any, y: Any) -> Any:
        """True against predicted labels, from which every score of them comes."""
        counted = self.count(x)
        comparison = self._compare(y, self.task_scores(counted), counted)
        if (seen := self.trained_on(counted)[comparison.rows]).any():
            message = f"{seen.sum():,} of these {len(seen):,} documents were in the training data"
            if seen.mean() > _ALARMING_TRAINED_SHARE:
                warnings.warn(f"{message}, so the score flatters the model", stacklevel=3)
            else:
                _log.info(message)
        return comparison

    def evaluate(self, x: Any, y: Any = None) -> dict[str, float]:
        """The predictions' scores, if there are labels, and the topics' scores on `x`."""
        counted = self.count(x)
        return ({} if y is None else self.compare(counted, y).scores()) | super().evaluate(counted)

    def explain(self, text: Any, label: Any = None) -> Explanation:
        """Split a document's score for `label`, by default its best, by topic and by word."""
        counted = self.count(text.reshape(1, -1) if sparse.issparse(text) else _as_row(text))
        explanation = next(self.explain_each(counted, label))
        explanation.unseen_words.extend(counted.unseen)
        return explanation

    def explain_each(self, x: Any, label: Any = None) -> Iterator[Explanation]:
        """`explain` for many documents at once, without their unseen words."""
        counted, (names, class_weights) = self.count(x), self._explained()
        if label is not None and label not in names:
            raise ValueError(f"{label!r} is not one of this model's classes_")
        topic_words, each = self.top_words(8), self.transform(counted)
        for proportions, (columns, shares) in zip(each, self._word_shares(counted), strict=True):
            row = np.argmax(class_weights @ proportions) if label is None else names.index(label)
            values = shares @ class_weights[row]
            order = np.argsort(-np.abs(values), kind="stable")
            words = [(self.vocabulary_.name(columns[i]), float(values[i])) for i in order]
            yield Explanation(names[row], words, [], proportions, class_weights[row], topic_words)

    def _word_shares(self, counted: Counted) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each document's words, and their [words, topics] parts of its proportions."""
        counts = self.settings_.damped(counted.counts)
        # Taking EM's last step here shows how each word is shared among the topics.
        for doc, nearly in enumerate(self._proportions(counted.counts, steps_short=1)):
            pairs = slice(counts.indptr[doc], counts.indptr[doc + 1])
            columns, repeats = counts.indices[pairs], counts.data[pairs]
            weights = nearly * repeats.sum() + self.settings_.alpha
            yield columns, word_shares(self.topics_, columns, repeats, weights)

    def _explained(self) -> tuple[list[Any], np.ndarray]:
        """The scores that `explain` chooses among: their names and their weights."""
        raise NotImplementedError

    def _compare(self, y: Any, scores: np.ndarray, counted: Any) -> Any:
        return self.labels_.compare(y, scores)

    def _set_weights(self, data: TrainingSet, coef: np.ndarray) -> None:
        self.labels_, self.coef_, self.tuning_ = data.codec, coef, data.tuning
        self.held_out_: dict[str, Any] | None = None

    def _pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        header, arrays = super()._pack()
        header |= {"held_out": self.held_out_, "tuning": self.tuning_}
        return header | {"labels": parts.pack_labels(self.labels_)}, arrays | {"coef": self.coef_}

    def _unpack(self, header: dict[str, Any], arrays: parts.Arrays) -> None:
        super()._unpack(header, arrays)
        self.labels_, self.coef_ = parts.unpack_labels(header["labels"]), arrays["coef"]
        self.held_out_, self.tuning_ = header["held_out"], header["tuning"]
        if self.coef_.shape != (self.labels_.n_tasks, self.settings_.n_topics):
            raise ValueError("its classifier does not match its labels and topics")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _as_row(document: Any) -> Any:
    return np.reshape(document, (1, -1)).tolist() if hasattr(document, "ndim") else [document]

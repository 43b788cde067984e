"""What a model predicts from its topic proportions: nothing, classes or numbers.

A model names the class as its `head`, and `head_` is the instance that training leaves.
"""

import dataclasses
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.data.cells import cell_text
from medjax.data.documents import Counted
from medjax.data.labels.classes import LabelCodec
from medjax.data.labels.values import ValueCodec
from medjax.estimators.word_terms import WordTerms
from medjax.metrics.classification import Comparison
from medjax.metrics.regression import Errors
from medjax.storage import parts

_WORD_ARRAYS = ("word_coef", "word_idf")


class Link(NamedTuple):
    """From a score to log odds: scale · sign(score) |score|^power + shift."""

    scale: float = 1.0
    shift: float = 0.0
    power: float = 1.0
    joint_power: float = 1.0  # of the product of several labels' probabilities


@dataclasses.dataclass(frozen=True, eq=False)
class Head:
    """Scores that are linear in the proportions. This base has no labels, and so no scores.

    Attributes:
        coef: [tasks, topics].
        codec: turns labels into tasks, and scores back.
        calibration: from scores to probabilities, for classes.
        word_terms: a weight for each word, beside the topics', if the model has them.
    """

    has_labels: ClassVar[bool] = False
    has_classes: ClassVar[bool] = False
    has_numbers: ClassVar[bool] = False

    coef: np.ndarray
    codec: Any = None
    calibration: Link = Link()
    word_terms: WordTerms | None = None

    @classmethod
    def read_labels(cls, y: Any, group: ProcessGroup) -> tuple[Any, np.ndarray] | None:
        """The codec, and the [documents, tasks] targets."""
        return None

    @property
    def class_names(self) -> list[str]:
        """The rows of `class_weights`."""
        return []

    @property
    def class_weights(self) -> np.ndarray:
        """[classes, topics]: what each topic adds to each one's score."""
        return self.class_scores(self.coef.T).T

    def class_scores(self, by_task: np.ndarray) -> np.ndarray:
        """From a column for each task to one for each of `class_names`."""
        return by_task

    @property
    def explained_names(self) -> list[Any]:
        """Of the scores that `explain` chooses among."""
        return []

    def explained(self, by_task: np.ndarray) -> np.ndarray:
        """From a column for each task to one for each of those."""
        return self.class_scores(by_task) if self.has_classes else by_task

    def scores(self, proportions: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
        """[documents, tasks]."""
        scores = proportions @ self.coef.T
        return scores + self.word_terms.scores(counts) if self.word_terms else scores

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        scale, shift, power, _ = self.calibration
        scores = scores.astype(np.float64)
        return scale * (scores if power == 1 else np.sign(scores) * np.abs(scores) ** power) + shift

    def compare(self, y: Any, scores: np.ndarray, counted: Counted) -> Comparison | Errors:
        """True against predicted labels."""
        return self.codec.compare(y, scores)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """The probability given to each document's whole prediction, if it is of classes."""
        return np.ones(len(scores))

    def trust(self, scores: np.ndarray, counted: Counted) -> np.ndarray:
        """`confidence`, but 0 for a document with no known word."""
        return self.confidence(scores) * (counted.known_words > 0)

    def from_text(self, labels: list[Any]) -> list[Any]:
        """A file's labels, which are text, as the model's, which may be numbers."""
        return labels

    def pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        """Its part of a file's header and arrays."""
        if not self.has_labels:
            return {}, {}
        header = {"labels": parts.pack_labels(self.codec), "calibration": self.calibration}
        words = dict(zip(_WORD_ARRAYS, self.word_terms or (), strict=False))
        return header, {"coef": self.coef} | words

    @classmethod
    def unpack(cls, header: dict[str, Any], arrays: parts.Arrays, n_topics: int) -> Self:
        if not cls.has_labels:
            return cls(np.empty((0, n_topics)))
        codec = parts.unpack_labels(header["labels"])
        if arrays["coef"].shape != (codec.n_tasks, n_topics):
            raise ValueError("its classifier does not match its labels and topics")
        terms = WordTerms(*(arrays[x] for x in _WORD_ARRAYS)) if "word_coef" in arrays else None
        if terms and terms.coef.shape != (codec.n_tasks, len(arrays["seen_words"])):
            raise ValueError("its word terms do not match its labels and words")
        return cls(arrays["coef"], codec, Link(*header["calibration"]), terms)


class Classes(Head):
    """One class for each document, or several labels."""

    has_labels = has_classes = True

    @classmethod
    def read_labels(cls, y: Any, group: ProcessGroup) -> tuple[LabelCodec, np.ndarray]:
        return LabelCodec.learn(y, group)

    @property
    def class_names(self) -> list[str]:
        return [cell_text(label) for label in self.codec.classes.tolist()]

    def class_scores(self, by_task: np.ndarray) -> np.ndarray:
        return self.codec.class_scores(by_task)

    @property
    def explained_names(self) -> list[Any]:
        return self.codec.classes.tolist()

    def compare(self, y: Any, scores: np.ndarray, counted: Counted) -> Comparison:
        comparison = self.codec.compare(y, scores)
        return comparison._replace(confidence=self.trust(scores, counted)[comparison.rows])

    def from_text(self, labels: list[Any]) -> list[Any]:
        classes = dict(zip(self.class_names, self.codec.classes.tolist(), strict=True))

        def convert(label: Any) -> Any:
            is_list = isinstance(label, list)
            return list(map(convert, label)) if is_list else classes.get(label, label)

        return convert(labels)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """[documents, classes]."""
        log_odds = self.log_odds(scores)
        if self.codec.form != "single":
            return 0.5 + 0.5 * np.tanh(log_odds / 2)
        logits = self.codec.class_scores(log_odds / 2 if self.codec.is_binary else log_odds)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        probabilities = self.probabilities(scores)
        if self.codec.form == "single":
            return probabilities.max(axis=1)
        chances = np.where(scores > 0, probabilities, 1 - probabilities)
        return chances.prod(axis=1) ** self.calibration.joint_power


class Values(Head):
    """A number for each document. Scores are differences from the mean, in the labels' units."""

    has_labels = has_numbers = True

    @classmethod
    def read_labels(cls, y: Any, group: ProcessGroup) -> tuple[ValueCodec, np.ndarray]:
        return ValueCodec.learn(y, group)

    @property
    def class_names(self) -> list[str]:
        return ["lower", "higher"]

    def class_scores(self, by_task: np.ndarray) -> np.ndarray:
        return np.hstack([-by_task, by_task])

    @property
    def explained_names(self) -> list[Any]:
        return [f"the difference from the mean, {self.codec.mean:.4g}"]

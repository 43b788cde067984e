"""Scores of predicted against true labels, both as [documents, classes] boolean arrays."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_Z = 1.959964  # for 95%
_RESAMPLES = 1000
_BINS = 10


class ClassScore(NamedTuple):
    label: Any
    documents: int
    precision: float
    recall: float
    f1: float


class Coverage(NamedTuple):
    min_confidence: float
    coverage: float  # the share of documents that reach it
    accuracy: float  # the share of those whose labels are exactly right; NaN if there are none


class Comparison(NamedTuple):
    """The labelled documents of a test set, against what was predicted for them."""

    truth: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray  # their numbers among all the documents
    classes: list[Any]  # the model's, then any that it never saw
    multi_label: bool
    confidence: np.ndarray | None = None  # the probability given to each whole prediction

    def scores(self) -> dict[str, float]:
        """The headline score comes first."""
        name, headline = ("micro_f1", micro_f1) if self.multi_label else ("accuracy", accuracy)
        pair = self.truth, self.predicted
        scores = {name: headline(*pair), "macro_f1": macro_f1(*pair)}
        if self.confidence is not None:
            scores["calibration_error"] = calibration_error(self.confidence, self._right)
        return scores

    def coverage(self, thresholds: Iterable[float] = THRESHOLDS) -> list[Coverage]:
        """What answering only from each confidence would give."""
        answered = {x: np.asarray(self.confidence) >= x for x in thresholds}
        return [
            Coverage(
                x, float(rows.mean()), float(self._right[rows].mean() if rows.any() else np.nan)
            )
            for x, rows in answered.items()
        ]

    @property
    def _right(self) -> np.ndarray:
        return np.asarray((self.truth == self.predicted).all(axis=1))

    def tallies(self) -> np.ndarray:
        """[documents, 2]; the headline score is the ratio of the two columns' sums."""
        hits = 2 * (self.truth & self.predicted).sum(axis=1)
        return np.column_stack([hits, self.truth.sum(axis=1) + self.predicted.sum(axis=1)])

    def interval(self) -> tuple[float, float]:
        """A 95% interval of the headline score: Wilson's, or for micro-F1 the bootstrap's."""
        if self.multi_label and 0 < micro_f1(self.truth, self.predicted) < 1:
            return bootstrap_interval(self.tallies())
        n, share = len(self.rows), next(iter(self.scores().values()))
        spread = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
        middle, scale = share + _Z**2 / (2 * n), 1 + _Z**2 / n
        return max((middle - spread) / scale, 0), min((middle + spread) / scale, 1)

    def by_class(self) -> list[ClassScore]:
        hits, true, claimed = (
            x.sum(axis=0).tolist()
            for x in (self.truth & self.predicted, self.truth, self.predicted)
        )
        return [
            ClassScore(label, t, h / max(c, 1), h / max(t, 1), 2 * h / max(t + c, 1))
            for label, h, t, c in zip(self.classes, hits, true, claimed, strict=True)
        ]

    def mistakes(self) -> dict[tuple[int | None, int | None], list[int]]:
        """The documents in which one class was missed and another given, commonest pair first.

        With several labels, None stands for a label missed or given with nothing in its place.
        """
        missed, extra = self.truth & ~self.predicted, self.predicted & ~self.truth
        found: dict[tuple[int | None, int | None], list[int]] = {}
        for doc in np.flatnonzero((missed | extra).any(axis=1)):
            sides: list[Any] = [np.flatnonzero(x[doc]).tolist() or [None] for x in (missed, extra)]
            for true, given in itertools.product(*sides):
                found.setdefault((true, given), []).append(int(self.rows[doc]))
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def resampled_scores(tallies: np.ndarray) -> np.ndarray:
    """The headline score of bootstrap samples of the documents: the same samples on every call."""
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(tallies), size=len(tallies)) for _ in range(_RESAMPLES))
    sums = np.array([tallies[docs].sum(axis=0) for docs in draws])
    gained, possible = sums[:, 0], sums[:, 1]
    possible = np.where(possible > 0, possible, np.inf)
    return gained / possible


def bootstrap_interval(tallies: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(resampled_scores(tallies), [0.025, 0.975])
    return float(low), float(high)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, within ten equal ranges of confidence."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of documents whose labels are exactly right."""
    return float((truth == predicted).all(axis=1).mean())


def micro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """F1 of all (document, class) pairs pooled."""
    return macro_f1(truth.reshape(-1, 1), predicted.reshape(-1, 1))


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean of the classes' F1. A class that is never true nor predicted scores 0."""
    mentions = truth.sum(axis=0) + predicted.sum(axis=0)
    return float(np.mean(2 * (truth & predicted).sum(axis=0) / np.maximum(mentions, 1)))

"""An honest score from training data alone, beside two baselines."""

from typing import Any

import numpy as np

from medjax.estimators import family, refit
from medjax.estimators.base import TopicModel
from medjax.estimators.calibration import Predictions
from medjax.estimators.folds import Fold, needs_folds, run_fold, running
from medjax.estimators.splitting import split
from medjax.estimators.training_set import TrainingSet

MIN_TEST_DOCS = 4


def score(model: TopicModel, data: TrainingSet, labels: list[Any]) -> dict[str, Any] | None:
    """Fit a copy of `model` to part of `data` and score it on the rest; None if it is too small.

    Args:
        model: gives the settings; it is not changed.
        data: `model.prepare(x, labels)`. If its folds are `running` with words, they are used.
        labels: a label, a list of labels or None for each document.
    """
    train, test = split(data, data.settings.seed, calibrating=needs_folds(data))
    if len(test) < MIN_TEST_DOCS or not np.isin(train, data.labelled_docs).any():
        return None
    with running(model, data, with_words=True) as data:
        folds = data.folds()
    # The first fold will do, unless it has read the held-out words or copies of them.
    is_same = folds and np.array_equal(folds[0].train, train)
    if not is_same or model.family.fold is family.hide_labels:
        folds[:1] = [run_fold(model, data, train, test, family.keep_rows)]
    constant = np.tile(data.targets[train[data.labelled[train]]].mean(axis=0), (len(test), 1))
    ours, words = folds[0].scores, folds[0].word_scores
    if model.head.has_numbers:
        others = {"mean": constant * data.codec.spread, "tfidf_ridge": words * data.codec.spread}
    else:
        others, has_terms = {"majority": constant, "tfidf_svm": words}, data.settings.word_terms
        if not has_terms:
            others["word_terms"] = _mixed(data, folds, with_words=True)
        if needs_folds(data):
            ours = _mixed(data, folds, has_terms)
        elif getattr(data.settings, "refit", False):
            ours = ours - refit.threshold(data.codec)
    truth = [labels[row] for row in test]
    comparison = data.codec.compare(truth, ours)
    measure, value = next(iter(comparison.scores().items()))
    return {
        "measure": measure,
        "score": value,
        "interval": list(comparison.interval()),
        "tested_on": len(test),
        "trained_on": len(train),
        **{name: data.codec.compare(truth, x).scores()[measure] for name, x in others.items()},
    }


def _mixed(data: TrainingSet, folds: list[Fold], with_words: bool) -> np.ndarray:
    """The first fold's calibrated scores. Each half is mixed by weights fitted without it."""
    predictions, test = Predictions.of(data, folds, with_words), folds[0].test
    halves = np.unique(data.copies[test], return_inverse=True)[1] % 2
    scores = np.empty(folds[0].scores.shape)
    for rows in (np.flatnonzero(halves == half) for half in (0, 1)):
        rest = np.delete(np.arange(len(predictions.targets)), rows)
        scores[rows] = predictions.terms[rows] @ predictions.fit(data.codec.is_exclusive, rest)
    return scores - refit.threshold(data.codec)

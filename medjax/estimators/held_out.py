"""An honest score from training data alone, beside two baselines."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.feature_extraction.text import TfidfTransformer
lazy from sklearn.linear_model import Ridge

from medjax.data.dataset import WordCounts
from medjax.data.documents import default_min_df
from medjax.estimators.linear import LinearModel
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.regressor import Regressor
from medjax.estimators.splitting import split
from medjax.estimators.supervised import REFIT_NEEDS, SupervisedLDA
from medjax.metrics.proportions import svm_scores

MIN_TEST_DOCS = 4


def score(model: LinearModel, data: TrainingSet, labels: list[Any]) -> dict[str, Any] | None:
    """Fit a copy of `model` to part of `data` and score it on the rest; None if it is too small.

    Args:
        model: gives the settings; it is not changed.
        data: `model.prepare(x, labels)`.
        labels: a label, a list of labels or None for each document.
    """
    train, test = split(data, data.settings.seed)
    if len(test) < MIN_TEST_DOCS:
        return None
    words, part = data.vocabulary.words, data.subset(train)
    x_train, x_test = (
        data.counts[rows] if words is None else WordCounts(data.counts[rows], words)
        for rows in (train, test)
    )
    y_train, y_test = ([labels[row] for row in rows] for rows in (train, test))
    min_df = model.min_df or default_min_df(data.vocabulary.tokenizer, part.n_tokens)
    changes: dict[str, Any] = {"min_df": min_df}
    if isinstance(model, SupervisedLDA):
        changes |= {name: getattr(data.settings, name) for name in model.searched if data.tuning}
        changes |= {
            "tune": False,
            "refit": model.refit if part.n_teachers >= REFIT_NEEDS else False,
        }
    side: dict[str, Any] = {"covariates": part.covariates} if part.covariates else {}
    if data.vectors and words:  # The file need not be read again.
        changes["word_vectors"] = (words, data.vectors.vectors)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The full data has given its own.
        copy = dataclasses.replace(model, **changes).fit(x_train, y_train, **side)
        comparison = copy.labels_.compare(y_test, copy.task_scores(x_test))
        taught = part.subset(np.flatnonzero(part.labelled))
        baselines = _baselines(taught, data.counts[test], isinstance(model, Regressor))
    measure, value = next(iter(comparison.scores().items()))
    return {
        "measure": measure,
        "score": value,
        "interval": list(comparison.interval()),
        "tested_on": len(test),
        "trained_on": len(train),
        **{name: data.codec.compare(y_test, x).scores()[measure] for name, x in baselines.items()},
    }


def _baselines(data: TrainingSet, test: sparse.csr_array, regression: bool) -> dict[str, Any]:
    def narrow(matrix: sparse.csr_array) -> sparse.csr_matrix:  # LIBLINEAR takes int32 indices.
        return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)

    weigh = TfidfTransformer(sublinear_tf=True).fit(narrow(data.counts))
    x_train, x_test = weigh.transform(narrow(data.counts)), weigh.transform(narrow(test))
    constant = np.tile(data.targets.mean(axis=0), (test.shape[0], 1))
    if regression:
        ridge = Ridge().fit(x_train, data.targets[:, 0]).predict(x_test)[:, None]
        return {"mean": constant * data.codec.spread, "tfidf_ridge": ridge * data.codec.spread}
    svm = svm_scores(x_train, data.targets, x_test, dual=True, tol=0.1)
    return {"majority": constant, "tfidf_svm": svm}

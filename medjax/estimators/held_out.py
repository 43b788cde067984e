"""An honest score from training data alone, beside two baselines."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
lazy from sklearn.feature_extraction.text import TfidfTransformer
lazy from sklearn.linear_model import Ridge

from medjax.data.dataset import WordCounts
from medjax.data.documents import default_min_df
from medjax.estimators import refit
from medjax.estimators.base import TopicModel
from medjax.estimators.splitting import split
from medjax.estimators.training_set import TrainingSet
from medjax.metrics.proportions import svm_scores

MIN_TEST_DOCS = 4


def score(model: TopicModel, data: TrainingSet, labels: list[Any]) -> dict[str, Any] | None:
    """Fit a copy of `model` to part of `data` and score it on the rest; None if it is too small.

    Args:
        model: gives the settings; it is not changed.
        data: `model.prepare(x, labels)`.
        labels: a label, a list of labels or None for each document.
    """
    train, test = split(data, data.settings.seed)
    if len(test) < MIN_TEST_DOCS:
        return None
    part, tested = data.subset(train), data.subset(test)
    y_train, y_test = ([labels[row] for row in rows] for rows in (train, test))
    given = {name: extra.as_given(part) for name, extra in part.extras.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The full data has given its own.
        copy = _copy_for(model, part, given)
        copy.fit(_documents(part), y_train, covariates=given.get("covariates"))
        comparison = copy.head_.codec.compare(y_test, copy.task_scores(_documents(tested)))
        taught = part.subset(np.flatnonzero(part.labelled))
        baselines = _baselines(taught, tested.counts, model.head.has_numbers)
    measure, value = next(iter(comparison.scores().items()))
    return {
        "measure": measure,
        "score": value,
        "interval": list(comparison.interval()),
        "tested_on": len(test),
        "trained_on": len(train),
        **{name: data.codec.compare(y_test, x).scores()[measure] for name, x in baselines.items()},
    }


def _copy_for(model: TopicModel, part: TrainingSet, given: dict[str, Any]) -> TopicModel:
    """With the choices that were made for the whole, as far as they suit a part."""
    params, n_tokens = model.get_params(), int(part.counts.sum())
    changes = {name: value for name, value in given.items() if name in params and value is not None}
    changes["min_df"] = model.min_df or default_min_df(part.vocabulary.tokenizer, n_tokens)
    changes["random_state"] = part.settings.seed
    if part.tuning:
        changes |= {name: getattr(part.settings, name) for name in model.searched}
    if params.get("tune"):
        changes["tune"] = False
    if params.get("refit") and part.n_labelled_docs < refit.FEWEST_DOCS:
        changes["refit"] = False
    return model.copy_with(**changes)


def _documents(data: TrainingSet) -> WordCounts | sparse.csr_array:
    words, in_order = data.vocabulary.words, data.extras.get("sequences")
    return (
        data.counts
        if words is None
        else WordCounts(data.counts, words, in_order and in_order.sequences)
    )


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

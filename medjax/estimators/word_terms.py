"""A linear model of each word's TF-IDF: the baseline, and the part that `word_terms` adds."""

import threading
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy from sklearn.linear_model import Ridge
lazy from sklearn.svm import LinearSVC

from medjax.corpus import doc_frequencies
from medjax.training import workers

_LIBLINEAR = threading.Lock()  # Its fits share one random generator.


class WordTerms(NamedTuple):
    coef: np.ndarray  # [tasks, words]
    idf: np.ndarray  # [words]; 0 for one that training never saw

    def features(self, counts: sparse.csr_array) -> sparse.csr_array:
        """(1 + log n) idf, with each document scaled to a length of 1."""
        values = (1 + np.log(counts.data, dtype=float)) * self.idf[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values /= np.sqrt(np.maximum(np.bincount(rows, values**2), 1e-30))[rows]
        places = (x.astype(np.int32, copy=False) for x in (counts.indices, counts.indptr))
        return sparse.csr_array((values, *places), counts.shape)  # LIBLINEAR takes only int32.

    def scores(self, counts: sparse.csr_array) -> np.ndarray:
        """[documents, tasks]."""
        return self.features(counts) @ self.coef.T


def fit_word_terms(
    counts: sparse.csr_array, targets: np.ndarray, c: float = 1
) -> tuple[WordTerms, np.ndarray]:
    """A linear SVM for each column of ±1, or ridge regression for numbers; and the intercepts."""
    frequencies = doc_frequencies(counts)
    idf = (np.log((counts.shape[0] + 1) / (frequencies + 1)) + 1) * (frequencies > 0)
    terms = WordTerms(np.zeros((targets.shape[1], len(idf)), np.float32), idf.astype(np.float32))
    features, intercepts = terms.features(counts), targets[0].astype(float)
    model: Any = Ridge()
    if targets.dtype.kind != "f":
        model = LinearSVC(C=c, dual=True, tol=0.1, random_state=0)
    varying = np.flatnonzero(targets.min(axis=0) < targets.max(axis=0))
    with _LIBLINEAR:
        if len(varying) > 2 and ((targets > 0).sum(axis=1) == 1).all():
            model.fit(features, targets.argmax(axis=1))  # The same SVMs, from one copy of the rows.
            terms.coef[varying], intercepts[varying] = model.coef_, model.intercept_
            return terms, intercepts
        for task in varying:
            workers.stop_if_abandoned()
            model.fit(features, targets[:, task])
            terms.coef[task], intercepts[task] = model.coef_.ravel(), np.ravel(model.intercept_)[0]
    return terms, intercepts

"""Find doubtful labels. A model has learnt its own rows' labels, so others must judge those."""

import logging
from typing import Any

import numpy as np
from scipy import sparse
lazy import pandas as pd
lazy from scipy import special

from medjax.data.documents import Counted, Documents, classify
from medjax.data.frames import as_frame
from medjax.data.text.counting import count_pairs, split_texts, splitting_once
from medjax.estimators import folds, refit
from medjax.estimators.base import TopicModel
from medjax.estimators.calibration import Predictions
from medjax.estimators.heads import Classes, Head, Link, Values
from medjax.estimators.preparation import rereadable
from medjax.estimators.topic_tables import Columns
from medjax.estimators.training_set import TrainingSet
from medjax.estimators.word_terms import fit_word_terms
from medjax.metrics.classification import Comparison
from medjax.metrics.regression import Errors

_FOLDS, _WORD_FOLDS = 3, 10
_FEW_TASKS, _PAIR_DOCS = 3, 3
_SVM_C = 0.3  # Under the usual 1, since some of its labels are wrong.
_FEWEST_DOCS = 20
_MAD = 0.6745  # of a standard normal
_log = logging.getLogger("medjax")


def audit(model: TopicModel, x: Documents, y: Any) -> pd.DataFrame:
    """Every labelled document that has known words, with the most doubtful label first.

    If `model` was trained on none of them, it is the judge. Otherwise, or if it is not fitted,
    each third is judged by a model with its settings, and a linear model of the words, that were
    trained on the rest. Near-copies stay together.

    Returns:
        The `row` in `x`, from 0, its `label`, the `suggested` one, and the `doubt`, from 0 to 1. It
        is the probability that the judge gives to other labels; with several labels, to the least
        likely being wrong; and for a number, to an error smaller than this one.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> table = medjax.audit(medjax.MedLDA(n_topics=20), texts, labels)
        >>> list(table)
        ['row', 'label', 'suggested', 'doubt']
    """
    return as_frame(audit_columns(model, x, y))


@splitting_once()
def audit_columns(model: TopicModel, x: Documents, y: Any) -> Columns:
    """`audit`, without pandas."""
    if not model.head.has_labels:
        raise ValueError(f"an audit needs a model of labels, and this is a {model.name}")
    x, y = rereadable(x), rereadable(y)
    if counted := _new_to(model, x, y):
        head, scores, judged = model.head_, model.task_scores(counted), counted.known_words > 0
    else:
        head, scores, judged = _out_of_fold(model, x, y)
    comparison = head.codec.compare(y, scores)
    surprises, doubts = weigh_doubts(head, comparison, scores)
    order = np.argsort(-surprises, kind="stable")
    order = order[judged[comparison.rows[order]]]
    labels, suggested = (_labels(comparison, side[order]) for side in comparison[:2])
    rows = comparison.rows[order]
    return {"row": rows, "label": labels, "suggested": suggested, "doubt": doubts[order]}


def weigh_doubts(
    head: Head, comparison: Comparison | Errors, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the comparison's rows, its rank's key and its doubt, which may round to 1."""
    if isinstance(comparison, Errors):
        errors = np.abs(comparison.truth - comparison.predicted)
        return errors, special.erf(errors * _MAD / max(np.median(errors), 1e-300) / 2**0.5)
    assert isinstance(head, Classes)
    chances = head.probabilities(scores[comparison.rows])
    truth = comparison.truth[:, : chances.shape[1]]
    if comparison.multi_label:
        beliefs = np.where(truth, chances, 1 - chances).min(axis=1)
    else:
        beliefs = (chances * truth).sum(axis=1)
    return -beliefs, 1 - beliefs


def _new_to(model: TopicModel, x: Documents, y: Any) -> Counted | None:
    """The documents, if the model can judge them: it has seen none, and knows all their classes."""
    if not model.__sklearn_is_fitted__() or model.trained_on(counted := model.count(x)).any():
        return None
    found = model.head_.codec.compare(y, np.zeros((counted.counts.shape[0], len(model.coef_))))
    knows_all = isinstance(found, Errors) or len(found.classes) == len(model.classes_)
    return counted if knows_all else None


def _out_of_fold(model: TopicModel, x: Documents, y: Any) -> tuple[Head, np.ndarray, np.ndarray]:
    """A head, every document's scores for it, and which documents have any."""
    judge = _judge(model)
    data = judge.prepare(x, y)
    if len(np.unique(data.copies[data.labelled_docs])) < _FEWEST_DOCS:
        raise ValueError(f"an audit needs at least {_FEWEST_DOCS} different labelled documents")
    _log.info("training %d models, each without a part of the rows", _FOLDS)
    with folds.started(judge, data, _splits(data, _FOLDS), with_words=False) as wait:
        words = _word_scores(data, x)
        found = [fold._replace(word_scores=words[fold.test]) for fold in wait()]
    rows, scores = np.concatenate([fold.test for fold in found]), np.zeros(data.targets.shape)
    judged, no_topics = np.isin(np.arange(len(scores)), rows), np.empty((scores.shape[1], 0))
    if model.head.has_numbers:
        means = [(fold.scores + fold.word_scores * data.codec.spread) / 2 for fold in found]
        scores[rows] = np.vstack(means)
        return Values(no_topics, data.codec), scores, judged
    predictions, threshold = Predictions.of(data, found, True), refit.threshold(data.codec)
    scores[rows] = predictions.terms @ predictions.fit(data.codec.is_exclusive) - threshold
    return Classes(no_topics, data.codec, Link(1.0, threshold)), scores, judged


def _judge(model: TopicModel) -> TopicModel:
    """With the model's settings and any that it tuned, but no fits inside its own."""
    off = {"calibrate", "word_terms", "tune", "interactions"} & model.declared_settings.keys()
    tuned = model.tuning_ if model.__sklearn_is_fitted__() else None
    chosen = {name: getattr(model.settings_, name) for name in model.searched} if tuned else {}
    return model.copy_with(**dict.fromkeys(off, False), **chosen, verbose=False)


def _word_scores(data: TrainingSet, x: Documents) -> np.ndarray:
    """[documents, tasks] out of fold. Its time grows with the tasks, so a few can afford more."""
    counts, n_folds = data.counts, _FOLDS
    if data.targets.shape[1] <= _FEW_TASKS:
        form, texts = classify(x)
        n_folds, tokenizer = _WORD_FOLDS, data.vocabulary.tokenizer
        if form == "texts" and tokenizer:  # Tone is in pairs such as "too long".
            counts = count_pairs(split_texts(texts, tokenizer), _PAIR_DOCS)
            counts = sparse.hstack([data.counts, counts], "csr")
    scores = np.zeros(data.targets.shape)
    for train, test in _splits(data, n_folds):
        taught = train[data.labelled[train]]
        terms, intercepts = fit_word_terms(counts[taught], data.targets[taught], _SVM_C)
        scores[test] = terms.scores(counts[test]) + intercepts
    return scores


def _splits(data: TrainingSet, n_folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each class is dealt evenly among the folds, with copies in one."""
    tested = data.labelled_docs
    _, firsts, groups = np.unique(data.copies[tested], return_index=True, return_inverse=True)
    classes = data.codec.members(data.targets[tested[firsts]]).argmax(axis=1)
    parts = np.argsort(np.lexsort((data.shuffle(len(firsts)), classes)))[groups] % n_folds
    tests = [tested[parts == fold] for fold in range(n_folds)]
    return [(np.setdiff1d(np.arange(len(data.hashes)), test), test) for test in tests]


def _labels(comparison: Comparison | Errors, side: np.ndarray) -> list[Any]:
    if isinstance(comparison, Errors):
        return side.tolist()
    each = [[comparison.classes[column] for column in np.flatnonzero(row)] for row in side]
    return each if comparison.multi_label else [labels[0] for labels in each]

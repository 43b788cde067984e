"""Make a classifier's scores into honest log odds, from the predictions of its folds.

The log odds become s · score + t · log(the class's share) + u · the words' own score. So with
labels that the words cannot predict, s falls to 0 and every answer is the classes' shares.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy import optimize

from medjax.estimators import refit
from medjax.estimators.folds import Fold
from medjax.estimators.heads import Classes, Link
from medjax.estimators.training_set import TrainingSet
from medjax.estimators.word_terms import fit_word_terms

# Of s, t, u, and a shift that only several labels get: normal priors, and the least values.
_MEANS, _SPREADS = np.array([0.5, 0, 0, 0]), np.array([2.0, 1, 5, 1])
_LEAST = (0.02, 0, 0, None)  # s stays above 0, so that the topics' weights keep their order.


class Predictions(NamedTuple):
    """Those of some folds, ready to be mixed."""

    targets: np.ndarray  # [rows, tasks]
    terms: np.ndarray  # [rows, tasks, 4]

    @classmethod
    def of(cls, data: TrainingSet, folds: list[Fold], with_words: bool) -> Predictions:
        scores = np.vstack([fold.scores for fold in folds])
        words = np.vstack([fold.word_scores for fold in folds]) if with_words else 0
        rates = np.vstack(
            [np.tile(_base_rates(data, fold.train), (len(fold.test), 1)) for fold in folds]
        )
        terms = np.broadcast_arrays(scores, rates, words, data.codec.form != "single")
        targets = np.vstack([data.targets[fold.test] for fold in folds])
        return cls(*map(data.group.concatenate, (targets, np.stack(terms, -1, dtype=np.float32))))

    def fit(self, exclusive: bool, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The weights of the terms that best predict these rows."""
        positive, terms = (np.ascontiguousarray(x[rows].T) for x in (self.targets > 0, self.terms))
        terms = terms.astype(float)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, errors = refit.log_loss(np.tensordot(weights, terms, 1), positive, exclusive)
            pulls = (weights - _MEANS) / _SPREADS**2
            return value + pulls @ (weights - _MEANS) / 2, np.tensordot(terms, errors) + pulls

        with threadpool_limits(1):  # Threads would round its sums by the number of cores.
            bounds = [(least, None) for least in _LEAST]
            return optimize.minimize(loss, _MEANS, jac=True, method="L-BFGS-B", bounds=bounds).x


def calibrated(head: Classes, data: TrainingSet, folds: list[Fold]) -> Classes:
    """The head of the whole corpus's model, mixed as suited the folds' models."""
    with_words, codec = data.settings.word_terms, data.codec
    if with_words and not folds:
        raise ValueError("word_terms needs enough different labelled documents to hold some out")
    if not folds:
        return head
    predictions, threshold = Predictions.of(data, folds, with_words), refit.threshold(codec)
    scale, prior, strength, shift = mix = predictions.fit(codec.is_exclusive)
    constants, terms = prior * _base_rates(data, slice(None)) + shift - threshold, None
    if with_words:
        terms, intercepts = fit_word_terms(data.counts[data.labelled], data.targets[data.labelled])
        terms = terms._replace(coef=terms.coef * np.float32(strength))
        constants += strength * intercepts
    # Proportions sum to 1, so a constant can be added to every weight.
    coef = (scale * head.log_odds(head.coef) + constants[:, None]).astype(np.float32)
    scores = predictions.terms @ mix - threshold
    if codec.is_exclusive:  # Only differences decide, but the power needs a centre.
        coef, scores = coef - coef.mean(axis=0), scores - scores.mean(axis=1, keepdims=True)
        terms = terms and terms._replace(coef=terms.coef - terms.coef.mean(axis=0))
    return _with_link(
        Classes(coef, codec, Link(1.0, threshold), terms), scores, predictions.targets
    )


def _with_link(head: Classes, scores: np.ndarray, targets: np.ndarray) -> Classes:
    """Suit the confidence in a whole answer, which is what users read, to how often it is right.

    A power under 1 tames the huge scores of documents that fall wholly in one topic. Several labels
    keep their probabilities, but err together, so the product of those is raised to a power.
    """
    right = (head.codec.choose(scores) == head.codec.members(targets)).all(axis=1)
    is_single, product = head.codec.form == "single", head.confidence(scores)

    def linked(logs: np.ndarray) -> Classes:
        names = ("scale", "power") if is_single else ("joint_power",)
        changes = dict(zip(names, np.exp(logs).tolist(), strict=True))
        return dataclasses.replace(head, calibration=head.calibration._replace(**changes))

    def loss(logs: np.ndarray) -> float:
        found = linked(logs).confidence(scores) if is_single else product ** np.exp(logs[0])
        return float(np.square(found - right).sum() + np.square(logs).sum() / 2)

    bounds, options = [(-2, 2), (-2, 0)][: 1 + is_single], {"ftol": 1e-5, "eps": 1e-5}
    return linked(optimize.minimize(loss, np.zeros(len(bounds)), bounds=bounds, options=options).x)


def _base_rates(data: TrainingSet, rows: np.ndarray | slice) -> np.ndarray:
    """[tasks]: the log odds of each before any word is read."""
    signs = data.targets[rows]
    positive, negative = data.group.sum([(signs > 0).sum(axis=0), (signs < 0).sum(axis=0)]) + 1
    if data.codec.is_exclusive:
        return np.log(positive) - np.log(positive).mean()
    return np.log(positive / negative)

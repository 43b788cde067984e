"""Make a classifier's scores into honest log odds, from the predictions of its folds.

The log odds become s · score + t · log(the class's share) + u · the words' own score. So with
labels that the words cannot predict, s falls to 0 and every answer is the classes' shares.
"""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy import optimize

from medjax.estimators import refit
from medjax.estimators.folds import Fold
from medjax.estimators.heads import Classes
from medjax.estimators.training_set import TrainingSet
from medjax.estimators.word_terms import fit_word_terms

# Of s, t, u, and a shift that only several labels get: normal priors, and the least values.
_MEANS, _SPREADS = np.array([1.0, 0, 0, 0]), np.array([1.0, 1, 5, 1])
_LEAST = (0.02, None, 0, None)  # s stays above 0, so that the topics' weights keep their order.


class Predictions(NamedTuple):
    """Those of some folds, ready to be mixed."""

    targets: np.ndarray  # [rows, tasks]
    terms: np.ndarray  # [rows, tasks, 4]

    @classmethod
    def of(cls, data: TrainingSet, folds: list[Fold], with_words: bool) -> Predictions:
        scores = np.vstack([fold.scores for fold in folds])
        words = np.vstack([fold.word_scores for fold in folds]) if with_words else 0
        terms = np.broadcast_arrays(scores, _base_rates(data), words, data.codec.form != "single")
        targets = np.vstack([data.targets[fold.test] for fold in folds])
        return cls(*map(data.group.concatenate, (targets, np.stack(terms, -1, dtype=np.float32))))

    def fit(self, exclusive: bool, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The weights of the terms that best predict these rows."""
        positive, terms = self.targets[rows] > 0, self.terms[rows]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, errors = refit.log_loss(terms @ weights, positive, exclusive)
            pulls = (weights - _MEANS) / _SPREADS**2
            return value + pulls @ (weights - _MEANS) / 2, np.tensordot(errors, terms) + pulls

        with threadpool_limits(1):  # Threads would round its sums by the number of cores.
            bounds = [(least, None) for least in _LEAST]
            return optimize.minimize(loss, _MEANS, jac=True, method="L-BFGS-B", bounds=bounds).x


def calibrated(head: Classes, data: TrainingSet, folds: list[Fold]) -> Classes:
    """The head of the whole corpus's model, mixed as suited the folds' models."""
    if not folds:
        return head
    with_words, codec = data.settings.word_terms, data.codec
    mix = Predictions.of(data, folds, with_words).fit(codec.is_exclusive)
    scale, prior, strength, shift = mix
    constants, terms = prior * _base_rates(data) + shift - refit.threshold(codec), None
    if with_words:
        terms, intercepts = fit_word_terms(data.counts[data.labelled], data.targets[data.labelled])
        terms = terms._replace(coef=terms.coef * np.float32(strength))
        constants += strength * (intercepts - codec.is_exclusive * intercepts.mean())
    # Proportions sum to 1, so a constant can be added to every weight.
    coef = (scale * head.log_odds(head.coef) + constants[:, None]).astype(np.float32)
    return Classes(coef, codec, (1.0, refit.threshold(codec)), terms)


def _base_rates(data: TrainingSet) -> np.ndarray:
    """[tasks]: the log odds of each before any word is read."""
    signs = data.targets
    positive, negative = data.group.sum([(signs > 0).sum(axis=0), (signs < 0).sum(axis=0)]) + 1
    if data.codec.is_exclusive:
        return np.log(positive) - np.log(positive).mean()
    return np.log(positive / negative)

"""Suit the classifier to proportions like those of new documents.

Training proportions have seen their labels, and a document's own words are in the topics. So each
fifth of the documents is inferred afresh, with its tokens taken out of the counts. A logistic or
linear model then scales κ, shifts it, and corrects the weights a little. The result is still one
weight for each task and topic.
"""

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy import optimize, special

from medjax.data.labels.classes import LabelCodec
from medjax.engines.batching import infer_proportions
from medjax.engines.inference import Topics
from medjax.estimators.fitted import smoothing
from medjax.estimators.training_set import TrainingSet, damped
from medjax.training.samples import Pool

FEWEST_DOCS = 200  # with labels
_FOLDS = 5
_MAX_DOCS = 30_000
_MAX_PRODUCT = 2e9  # Documents x tasks x topics, past which single weights are not corrected.
_STEPS = 60
_WIDE = 5  # The prior spread of s.
_FEW_TASKS = 10


def threshold(codec: LabelCodec) -> float:
    """The log odds from which a task is positive. For one of several labels, a third suits F1."""
    return 0.0 if codec.form == "single" else -0.7


def held_out_proportions(data: TrainingSet, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The targets of some labelled documents, and their proportions as if they were new."""
    settings, group = data.settings, data.group
    # Copies fall in different folds: where texts repeat, new documents will repeat them too.
    shuffled = np.random.default_rng(settings.seed).permutation(data.labelled_docs)
    docs = shuffled[: _MAX_DOCS // group.size]
    proportions = np.empty((len(docs), settings.n_topics), np.float32)
    for fold in range(_FOLDS):
        places = slice(fold, None, _FOLDS)
        marked = np.isin(np.arange(len(data.targets)), docs[places])
        proportions[places] = infer_proportions(
            Topics.from_counts(group.sum(pool.without(marked)), smoothing(settings)),
            damped(data.counts[docs[places]], settings),
            settings.alpha,
            settings.inference_steps,
        )
    return group.concatenate(data.targets[docs]), group.concatenate(proportions)


def fit_ridge(proportions: np.ndarray, values: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Fit s κ + b + Δ by least squares. On standardised inputs, Δ has a unit normal prior."""
    centre = proportions.mean(axis=0, dtype=np.float64)
    centred, n_topics = proportions - centre, len(centre)
    spread = max(float(centred.std()) * n_topics**0.5, 1e-6)
    with threadpool_limits(1):
        basis = np.vstack(
            [coef * _WIDE / max(np.std(centred @ coef[0]), 1e-6), np.eye(n_topics) / spread]
        )
        features = centred @ basis.T
        found = np.linalg.solve(features.T @ features + np.eye(len(basis)), features.T @ values)
        weights = found.T @ basis
    return (weights + values.mean() - weights @ centre).astype(np.float32)


def fit_logistic(
    proportions: np.ndarray, positive: np.ndarray, coef: np.ndarray, exclusive: bool
) -> np.ndarray:
    """Fit s κ + b + Δ by softmax if the tasks are `exclusive`, or else by a sigmoid for each.

    On standardised inputs, Δ and the spread of b have a unit normal prior, and s a wide one. Past a
    few tasks the first widens, since each task's topics are then a small part of most documents.
    """
    (n_docs, n_topics), n_tasks = proportions.shape, len(coef)
    scores = proportions @ coef.T
    unit = (coef - scores.mean()) / max(scores.std() * n_tasks**0.5, 1e-6)
    scores, centre = proportions @ unit.T, proportions.mean(axis=0)
    spread = max(float(proportions.std()) * n_topics**0.5, 1e-6)
    width = n_topics if n_docs * n_tasks * n_topics <= _MAX_PRODUCT else 0
    features = ((proportions - centre) / spread)[:, :width]
    # With a row for each task, NumPy's sums over the tasks run along whole vectors.
    scores, wanted = (np.ascontiguousarray(x.T, np.float32) for x in (scores, positive))

    def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scale, bias, change = np.split(flat.astype(np.float32), [1, n_tasks + 1])
        return scale, bias, change.reshape(n_tasks, width)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        scale, bias, change = unpack(flat)
        logits = scale * scores + bias[:, None] + change @ features.T
        value, errors = log_loss(logits, wanted, exclusive)
        pulls = min(_FEW_TASKS / n_tasks, 1) * np.r_[bias - bias.mean(), change.ravel()]
        pulls = np.r_[scale / (_WIDE**2 * n_tasks), pulls]
        value += pulls @ flat / 2
        gradients = [[(errors * scores).sum()], errors.sum(axis=1), (errors @ features).ravel()]
        return value / n_docs, (np.concatenate(gradients) + pulls).astype(float) / n_docs

    base_rate = special.logit((positive.sum() + 1) / (positive.size + 2))
    start = np.r_[n_tasks**0.5, np.full(n_tasks, base_rate), np.zeros(n_tasks * width)]
    with threadpool_limits(1):  # Threads would round its sums by the number of cores.
        found = optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}
        )
    scale, bias, change = unpack(found.x)
    change = np.pad(change, [(0, 0), (0, n_topics - width)]) / spread
    # Proportions sum to 1, so a constant can be added to every weight instead.
    weights = scale * unit + change + (bias - change @ centre)[:, None]
    return (weights - weights.mean(axis=0) if exclusive else weights).astype(np.float32)


def log_loss(logits: np.ndarray, positive: np.ndarray, exclusive: bool) -> tuple[float, np.ndarray]:
    """Summed over [tasks, documents], and its gradient."""
    if exclusive:
        logits = logits - logits.max(axis=0)
        chances = np.exp(logits)
        log_norms = np.log(totals := chances.sum(axis=0))
        chances /= totals
    else:
        log_norms = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        chances = np.exp(logits - log_norms)
    return log_norms.sum(dtype=float) - (logits * positive).sum(dtype=float), chances - positive

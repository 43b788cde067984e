"""Train several models on one corpus, and judge them alike."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from medjax.estimators.assessment import assess
from medjax.estimators.base import TopicModel
from medjax.metrics.topics import match

STABLE_COSINE = 0.7


class Entry(NamedTuple):
    """One model's results."""

    name: str
    n_topics: int
    scores: list[dict[str, float]]  # for each seed
    stability: np.ndarray | None  # of the first seed's topics: the least cosine with their partners
    words: list[list[str]]  # of those topics

    def mean(self, measure: str) -> float:
        return float(np.mean([scores.get(measure, np.nan) for scores in self.scores]))


def compare(
    model: TopicModel,
    train: tuple[Any, Any],
    test: tuple[Any, Any],
    seeds: Sequence[int],
    classes: bool = True,
    covariates: Any = None,
    **options: Any,
) -> Entry:
    """Fit a copy of `model` for each seed. Each of `train` and `test` is x, and y or None.

    Coherence is counted on the training documents. Labels are numbers unless `classes`,
    `covariates` are the training documents', and `options` are those of `assess`.
    """
    scores, partners = [], []
    for number, seed in enumerate(seeds):
        start = time.perf_counter()
        fitted = model.copy_with(random_state=seed).fit(*train, covariates=covariates)
        found = {"seconds": time.perf_counter() - start}
        y, labelled = test[1] if classes else None, train if train[1] is not None else None
        found |= assess(fitted, test[0], y, train=labelled, reference=train[0], **options)
        if fitted.head.has_labels and test[1] is not None:
            found |= fitted.compare(*test).scores()
        scores.append(found)
        # Roots keep a few frequent words from making every topic look alike.
        roots = np.sqrt(fitted.word_topic_counts_.T, dtype=np.float32) + np.float32(1e-12)
        if number == 0:
            first, words = roots, fitted.top_words(6)
        else:
            partners.append(match(first, roots)[1] * [bool(row) for row in words])
    stability = np.min(partners, axis=0) if partners else None
    return Entry(model.name, len(first), scores, stability, words)

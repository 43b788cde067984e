"""Train several models on one corpus, and judge them alike."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from medjax.estimators.assessment import assess
from medjax.estimators.base import TopicModel
from medjax.metrics.topics import match, roots

STABLE_COSINE = 0.7
# What a choice of K weighs: one of each. A smaller range than this over the Ks is hardly a gain.
_CRITERIA = (
    ("npmi",),
    ("exclusivity",),
    ("stability",),
    ("accuracy", "micro_f1", "r2", "perplexity"),
)
_LEAST_RANGE = 0.1


class Entry(NamedTuple):
    """One model's results."""

    name: str
    n_topics: int
    scores: list[dict[str, float]]  # for each seed
    stability: np.ndarray | None  # of the first seed's topics: the least cosine with their partners
    words: list[list[str]]  # of those topics

    def values(self, measure: str) -> np.ndarray:
        """For each seed. `stability` has one: the share of the topics in use that are stable."""
        if measure == "stability" and self.stability is not None:
            return np.array([(self.stability >= STABLE_COSINE).sum() / sum(map(bool, self.words))])
        return np.array([scores.get(measure, np.nan) for scores in self.scores])

    def mean(self, measure: str) -> float:
        return float(self.values(measure).mean())

    def spread(self, measure: str) -> float:
        """The standard deviation over the seeds; NaN for one."""
        values = self.values(measure)
        return float(values.std(ddof=1)) if len(values) > 1 else float("nan")


class Suggestion(NamedTuple):
    n_topics: int
    reason: str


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
        topics = roots(fitted.word_topic_counts_)
        if number == 0:
            first, words = topics, fitted.top_words(6)
        else:
            partners.append(match(first, topics)[1] * [bool(row) for row in words])
    stability = np.min(partners, axis=0) if partners else None
    return Entry(model.name, len(first), scores, stability, words)


def suggest(entries: Sequence[Entry]) -> Suggestion:
    """Choose among one model's numbers of topics.

    It weighs coherence, exclusivity, stability and held-out fit alike, each by its range over
    these entries. Too few topics mix subjects, and too many split them, another way for each seed.
    """
    entries = sorted(entries, key=lambda entry: entry.n_topics)
    gains = {}
    for names in _CRITERIA:
        means = {name: np.array([entry.mean(name) for entry in entries]) for name in names}
        if name := next((name for name in names if np.isfinite(means[name]).all()), None):
            values = -np.log(means[name]) if name == "perplexity" else means[name]
            gains[name] = (values - values.min()) / max(np.ptp(values), _LEAST_RANGE)
    place = int(np.argmax(sum(gains.values())))
    chosen, clauses = entries[place], []
    for name, gain in gains.items():
        best, form = entries[gain.argmax()], ",.0f" if name == "perplexity" else ".2f"
        ours, theirs = (format(entry.mean(name), form) for entry in (chosen, best))
        standing = "the best" if ours == theirs else f"{theirs} at {best.n_topics}"
        clauses.append(f"{name} {ours} ({standing})")
    reason = f"It best balances {', '.join(clauses)}."
    if place in (0, len(entries) - 1):
        reason += f" It is the {'most' if place else 'fewest'} tried, so look beyond it too."
    return Suggestion(chosen.n_topics, reason)

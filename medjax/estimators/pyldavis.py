"""A fitted model in the form that pyLDAvis draws."""

from typing import Any

import numpy as np

from medjax.data.documents import Counted
from medjax.engines.batching import normalised
from medjax.estimators.fitted import Fitted
from medjax.metrics.topics import plane

_LEAST = 1e-12  # It divides by probabilities, and takes their logs.


def arguments(fitted: Fitted, counted: Counted) -> dict[str, Any]:
    """For `pyLDAvis.prepare`, with topic 0 last."""
    proportions = normalised(fitted.infer(counted).astype(np.float64) + _LEAST)
    return {
        "topic_term_dists": np.roll(np.maximum(fitted.topic_word(), _LEAST), -1, axis=0),
        "doc_topic_dists": np.roll(proportions, -1, axis=1),
        "doc_lengths": counted.known_words,
        "vocab": list(map(fitted.vocabulary.name, range(len(fitted.vocabulary.seen)))),
        "term_frequency": counted.counts.sum(axis=0),
        "mds": plane,  # Its own layouts fail on new NumPy and scikit-learn.
        "sort_topics": False,
        "start_index": 1,
        "plot_opts": {"xlab": "", "ylab": f"Circle {proportions.shape[1]} is topic 0"},
    }

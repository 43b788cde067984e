"""The correlated topic model."""

from typing import Any

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.catalog.lda import UNLABELLED
from medjax.data.documents import Counted
from medjax.engines.batching import map_documents
from medjax.engines.inference import Batch, Topics
from medjax.estimators.fitted import FittedCounts, Learnt, Summary, as_proportions
from medjax.estimators.regularized import RegularizedLDA, sure_iterations
from medjax.estimators.training_set import TrainingSet, damped
from medjax.regularizers import correlated

__all__ = ["CorrelatedTopicModel"]

_WARM_UP = 0.4  # of the iterations; averaging starts where it ends


class FittedCorrelated(FittedCounts):
    """Also the prior's `mean`, `precision` and `covariance`."""

    def infer(self, counted: Counted) -> np.ndarray:
        return as_proportions(self.mixtures(damped(counted.counts, self.settings)), counted.counts)

    def mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        prior = jax.device_put((self.arrays["mean"], self.arrays["precision"]))
        topics, s = self.topics, self.settings
        return map_documents(
            lambda x: _infer(topics, x, *prior, s.inference_steps), counts, s.n_topics
        )

    def summary(self, n_words: int) -> Summary:
        centred = self.arrays["covariance"].astype(np.float64)
        for axis in (0, 1):
            centred -= centred.mean(axis=axis, keepdims=True)
        spreads = np.sqrt(np.maximum(np.diag(centred), 1e-30))
        return Summary(correlations=centred / np.outer(spreads, spreads))


@bounded_jit
def _infer(topics: Topics, batch: Batch, *arguments: Any) -> jax.Array:
    return correlated.infer(topics.rows(batch.words), batch, *arguments)


class CorrelatedTopicModel(RegularizedLDA):
    """LDA with a logistic normal prior, to see which topics tend to occur together.

    A document's mixture is θ_d = softmax(η_d), with η_d ~ N(μ, Σ), and μ and Σ are learnt. The
    first 40 sweeps, or two fifths of a given `n_iter`, are LDA's, under `alpha`; then η is sampled
    by Metropolis steps.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.CorrelatedTopicModel(n_topics=20).fit(texts)
        >>> model.topic_correlation_.shape
        (20, 20)

    Reference:
        Blei and Lafferty 2006.
    """

    name = "ctm"
    family = UNLABELLED._replace(fitted=FittedCorrelated)

    def regularizer(self, data: TrainingSet) -> correlated.LogisticNormal:
        s = data.settings
        return correlated.LogisticNormal(s.alpha, int(_WARM_UP * sure_iterations(s)))

    def keep_state(self, learnt: Learnt, state: correlated.State) -> Learnt:
        prior = {"mean": state.mean, "precision": state.precision, "covariance": state.covariance}
        return learnt._replace(arrays=learnt.arrays | jax.device_get(prior))

    @property
    def topic_correlation_(self) -> np.ndarray:
        """Topics x topics: the correlations of log proportions, less each document's mean."""
        return np.asarray(self.fitted_.summary(0).correlations)

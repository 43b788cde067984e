"""The correlated topic model."""

from typing import Any, ClassVar, Self

import jax
import numpy as np
from scipy import sparse

from medjax.engines.batching import map_documents, normalised
from medjax.engines.inference import Batch, Topics
from medjax.estimators.lda import UnlabelledLDA
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings
from medjax.models import lda
from medjax.regularizers import correlated

_WARM_UP = 0.4  # of the iterations; averaging starts where it ends


class CorrelatedTopicModel(UnlabelledLDA):
    """LDA with a logistic normal prior, under which some topics tend to occur together."""

    name: ClassVar[str] = "ctm"

    def regularizer(self, data: TrainingSet) -> correlated.LogisticNormal:
        s = data.settings
        return correlated.LogisticNormal(s.alpha, int(_WARM_UP * s.n_iter))

    @property
    def topic_correlation_(self) -> np.ndarray:
        """[topics, topics], of log proportions, less each document's mean of them."""
        centred = self.arrays_["covariance"].astype(np.float64)
        for axis in (0, 1):
            centred -= centred.mean(axis=axis, keepdims=True)
        spreads = np.sqrt(np.maximum(np.diag(centred), 1e-30))
        return centred / np.outer(spreads, spreads)

    def _config(self, settings: Settings) -> lda.Config:
        return lda.Config(settings.n_topics, "dense")  # Every topic has weight in every document.

    def _publish_with(self, data: TrainingSet, word_topic: np.ndarray, own: Any) -> Self:
        parts = {name: getattr(own, name) for name in ("mean", "precision", "covariance")}
        return self._publish(data, word_topic, **parts)

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        theta = self._mixtures(self.settings_.damped(counts))
        return normalised(theta * (np.diff(counts.indptr) > 0)[:, None])

    def _mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        prior = jax.device_put((self.arrays_["mean"], self.arrays_["precision"]))
        n_steps, n_topics = self.settings_.inference_steps, self.settings_.n_topics
        return map_documents(lambda x: _infer(self.topics_, x, *prior, n_steps), counts, n_topics)


@jax.jit
def _infer(topics: Topics, batch: Batch, *arguments: Any) -> jax.Array:
    return correlated.infer(topics.rows(batch.words), batch, *arguments)

"""The neural models whose topics are a function of fixed word vectors: NTM and NSTC."""

from functools import partial
from typing import Any, ClassVar, Self

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.indexing import take
from medjax.data.documents import Counted
from medjax.engines.minibatches import Minibatch
from medjax.estimators.learner import STEPS
from medjax.estimators.neural import WithVectors, as_proportions, leaning
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.models import stc
from medjax.storage.checkpoint import Checkpoint
lazy from medjax.models import nstc, ntm


class _Embedded(WithVectors):
    """Their scores are not probabilities, so they have no perplexity."""

    inference_steps: int | None = setting(STEPS, kind=int)

    def score(self, x: Any, y: Any = None) -> float:
        """Minus the loss, for each token."""
        counts = self.count(x).counts
        return -float(self._solved(counts)[:, 0].sum(dtype=float)) / max(int(counts.sum()), 1)

    def _solved(self, counts: sparse.csr_array) -> np.ndarray:
        """Each document's loss, and then its weights of the topics."""
        raise NotImplementedError

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        return as_proportions(self._solved(counts)[:, 1:], counts)

    def _perplexity(self, counted: Counted) -> float:
        return float("nan")


class NTM(_Embedded):
    """Cao et al.'s neural topic model, which ranks documents by whether they hold a word."""

    name: ClassVar[str] = "ntm"

    l2: float | None = setting("On the mean square of the weights.", low=0)
    sharpness: float | None = setting("The step size of a document's proportions.")

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"inference_steps": 3, "l2": 0.001, "sharpness": 10}

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        s, vectors = data.settings, self._vectors(data)
        arguments = (
            ntm.NTM(s.n_topics, s.inference_steps),
            ntm.Constants(vectors, s.l2, s.sharpness),
        )
        weights, (rivals, vectors) = self._descend(data, checkpoint, *arguments, ntm.PRETRAINING)
        logits = np.asarray(ntm.logits(weights, vectors))
        phi = leaning(logits, data)
        self._publish_topics(data, phi, table=jax.nn.sigmoid(logits), rivals=rivals)
        return self

    def _solved(self, counts: sparse.csr_array) -> np.ndarray:
        s, arrays = self.settings_, jax.device_put(self.arrays_)
        config, rivals = (
            ntm.NTM(s.n_topics, s.inference_steps),
            ntm.NegativeSamples(*arrays["rivals"]),
        )
        function = partial(_solve, config, arrays["table"], (rivals, s.sharpness))
        return self._map(function, counts, s.n_topics + 1)


class NSTC(_Embedded):
    """Neural sparse topical coding. With a `tie` of 0, as published, each word is coded alone."""

    name: ClassVar[str] = "nstc"

    tie: float | None = setting("γ, which holds a word's code near its document's.", low=0)
    word_penalty: float | None = setting("ρ, on the sum of a word's code.")

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"inference_steps": 3, "tie": 0, "word_penalty": 0.01}

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        (config, hyper), vectors = _nstc(data.settings), self._vectors(data)
        weights, vectors = self._descend(data, checkpoint, config, nstc.Constants(vectors, hyper))
        self._publish_topics(data, nstc.dictionary(weights, vectors))
        return self

    def _solved(self, counts: sparse.csr_array) -> np.ndarray:
        config, hyper = _nstc(self.settings_)
        table = self.topics_.rows(jax.device_put(np.flatnonzero(self.vocabulary_.seen)))
        return self._map(partial(_solve, config, table, (hyper,)), counts, config.n_topics + 1)


def _nstc(s: Settings) -> tuple[Any, stc.Hyper]:
    config = nstc.NSTC(s.n_topics, s.inference_steps if s.tie else 0)
    return config, stc.Hyper(s.tie, s.word_penalty, 0.0, 0.0)


@partial(jax.jit, static_argnums=0)
def _solve(config: Any, table: jax.Array, arguments: tuple, batch: Minibatch) -> jax.Array:
    return config.solve(take(table, batch.pairs.words), batch, *arguments)

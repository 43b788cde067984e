"""The neural models whose topics are a function of fixed word vectors: NTM and NSTC."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.arrays.indexing import take
from medjax.engines.minibatches import Minibatch
from medjax.estimators import neural
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import INFERENCE_STEPS, TIE, WORD_PENALTY
from medjax.estimators.family import Family, Trained
from medjax.estimators.fitted import FittedCodes, Solved
from medjax.estimators.inputs import WordVectors, vector_coverage, word_vectors
from medjax.estimators.settings import Settings, setting
from medjax.estimators.training_set import TrainingSet
from medjax.models import stc
from medjax.training.loop import Program
lazy from medjax.engines.descent import Network
lazy from medjax.models import nstc, ntm

__all__ = ["NSTC", "NTM"]

_FAMILY = Family(
    None,
    settings={"inference_steps": INFERENCE_STEPS.defaults_to(3)} | neural.SETTINGS,
    memory=lambda model, data: neural.estimate_memory(data, data.settings.n_topics),
    identity=neural.identity,
)


@partial(bounded_jit, static=(0,))
def _solve(config: Any, table: jax.Array, arguments: tuple, batch: Minibatch) -> jax.Array:
    return config.solve(take(table, batch.pairs.words), batch, *arguments)


def _solved(fitted: FittedCodes, solver: Callable, counts: sparse.csr_array) -> Solved:
    width = fitted.settings.n_topics + 1
    return Solved(neural.map_minibatches(solver, counts, fitted.vocabulary, width))


class FittedNTM(FittedCodes):
    """Also `table`, each seen word's weights of the topics, and `negatives`, the mean document."""

    @cached_property
    def _solver(self) -> Callable[[Minibatch], jax.Array]:
        s, (table, negatives) = self.settings, (self.arrays[x] for x in ("table", "negatives"))
        arguments = jax.device_put((table, (ntm.NegativeSamples(*negatives), s.sharpness)))
        return partial(_solve, ntm.NTM(s.n_topics, s.inference_steps), *arguments)

    def solve(self, counts: sparse.csr_array) -> Solved:
        return _solved(self, self._solver, counts)


def _ntm_program(model: TopicModel, data: TrainingSet) -> Program:
    def finish(network: Network) -> Trained:
        logits = np.asarray(ntm.logits(network.weights, network.buffers.vectors))
        own = {"table": jax.nn.sigmoid(logits), "negatives": network.buffers.negatives}
        return Trained(neural.learnt_topics(model, data, neural.leaning(logits, data), **own))

    s = data.settings
    config = ntm.NTM(s.n_topics, s.inference_steps)
    constants = ntm.Constants(word_vectors(data), s.l2, s.sharpness)
    return neural.program(model, data, config, constants, finish, ntm.PRETRAINING)


class NTM(TopicModel):
    """Cao et al.'s neural topic model, which ranks documents by whether they hold a word.

    A word's topics are sigmoid(eW), from its vector e. Their product with a document's proportions
    should be higher by a margin if the document holds the word. Those scores are not probabilities,
    so there is no perplexity. Without `word_vectors`, it learns them from the corpus.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NTM(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.transform(texts[:3]).shape
        (3, 20)

    Reference:
        Cao et al. 2015.
    """

    name = "ntm"
    family = _FAMILY._replace(program=_ntm_program, fitted=FittedNTM)
    inputs = (WordVectors,)
    vector_coverage_ = property(vector_coverage)

    l2 = setting("The strength of the L2 penalty on the network's weights.", low=0).defaults_to(
        0.001
    )
    sharpness = setting(
        "The step size with which a document's proportions are fitted. A larger one gives it fewer "
        "topics."
    ).defaults_to(10)


def _nstc(s: Settings) -> tuple[nstc.NSTC, stc.Hyper]:
    config = nstc.NSTC(s.n_topics, s.inference_steps if s.tie else 0)
    return config, stc.Hyper(s.tie, s.word_penalty, 0.0, 0.0)


class FittedNSTC(FittedCodes):
    @cached_property
    def _solver(self) -> Callable[[Minibatch], jax.Array]:
        config, hyper = _nstc(self.settings)
        table = jax.device_put(self.arrays["topic_word"][self.vocabulary.seen])
        return partial(_solve, config, table, (hyper,))

    def solve(self, counts: sparse.csr_array) -> Solved:
        return _solved(self, self._solver, counts)


def _nstc_program(model: TopicModel, data: TrainingSet) -> Program:
    def finish(network: Network) -> Trained:
        return Trained(neural.learnt_topics(model, data, nstc.dictionary(*network)))

    config, hyper = _nstc(data.settings)
    return neural.program(model, data, config, nstc.Constants(word_vectors(data), hyper), finish)


class NSTC(TopicModel):
    """Neural sparse topical coding: STC whose topics gather words with like vectors.

    The topics are φ_k ∝ relu(X w_k), for word vectors X. With a `tie` of 0, as published, each word
    is coded alone. There is no perplexity. Without `word_vectors`, it learns them from the corpus.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NSTC(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> len(model.top_words(5))
        20

    Reference:
        Peng et al. 2018.
    """

    name = "nstc"
    family = _FAMILY._replace(program=_nstc_program, fitted=FittedNSTC)
    inputs = (WordVectors,)
    vector_coverage_ = property(vector_coverage)

    tie = TIE.defaults_to(0, low=0)
    word_penalty = WORD_PENALTY.defaults_to(0.01, low=1e-10)

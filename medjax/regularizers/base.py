"""What a regulariser is: a NamedTuple of its data and weights, with some of the methods below.

JAX traces its fields and its methods. A token is drawn in proportion to

    doc_term × word_term × doc_weights × word_weights × exp(log_factor),

where the first two are by default LDA's, C_dk + α and (C_kw + β) / (C_k + Vβ), and the rest 1.

Its state is any tree of arrays. If that has a `coef`, [tasks, topics], it is the model's
classifier. A field called `labels`, of ±1 and 0 for unknown, guides the label-aware start.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.corpus import Corpus
from medjax.duals.features import Features
from medjax.engines.gibbs import Counts

type Report = dict[str, jax.Array]


class View(NamedTuple):
    """The corpus, and its counts as the last sweep left them."""

    corpus: Corpus
    counts: Counts

    @property
    def n_topics(self) -> int:
        return len(self.counts.topic_totals)

    @property
    def features(self) -> Features:
        """The topic proportions z̄."""
        return Features(self.counts.doc_topic, self.corpus.doc_lengths, self.corpus.shards)

    def per_doc(self, total: jax.Array) -> jax.Array:
        """From a sum over this shard's documents to the mean over the corpus."""
        return self.corpus.shards.sum(total) / self.corpus.real_docs

    def doc_keys(self, key: jax.Array) -> jax.Array:
        """A key for each document, which does not depend on its shard."""
        return jax.vmap(jax.random.fold_in, (None, 0))(key, self.corpus.doc_places)


@saved_as("coef")
class Linear(NamedTuple):
    """A state that is nothing but a classifier."""

    coef: jax.Array


@runtime_checkable
class HasState(Protocol):
    def init(self, key: jax.Array, view: View) -> Any:
        """The first state."""


@runtime_checkable
class Updates(Protocol):
    def update(self, key: jax.Array, state: Any, view: View) -> tuple[Any, Report]:
        """The next state, and scalars for the history. It runs after `init` and every sweep."""


@runtime_checkable
class SetsPriors(Protocol):
    def priors(self, state: Any) -> tuple[ArrayLike, ArrayLike]:
        """α and β, in place of the settings."""


@runtime_checkable
class WeighsDocs(Protocol):
    def doc_weights(self, state: Any, view: View, docs: jax.Array) -> jax.Array:
        """λ, [docs, topics], with rows that sum to 1."""


@runtime_checkable
class WeighsWords(Protocol):
    def word_weights(self, state: Any, view: View) -> jax.Array:
        """ω, [words, topics], positive."""


@runtime_checkable
class ReplacesDocTerm(Protocol):
    def doc_term(self, state: Any, view: View, docs: jax.Array, counts: jax.Array) -> jax.Array:
        """[docs, topics], from their present `counts`; each entry from its own count alone."""


@runtime_checkable
class ReplacesWordTerm(Protocol):
    def word_term(
        self, state: Any, view: View, words: jax.Array, counts: jax.Array, totals: jax.Array
    ) -> jax.Array:
        """[tokens, topics], from each token's word, and C_kw and C_k without the token."""


@runtime_checkable
class HasLogFactor(Protocol):
    def log_factor(self, state: Any, view: View, docs: jax.Array, counts: jax.Array) -> jax.Array:
        """[tokens, topics], from each token's document, and its counts without the token.

        It may be an approximation, if `exact_log_factor(state, view, docs, counts, topics)` gives
        the true value at one topic for each token. The sampler then corrects for the difference.
        """


type Regularizer = (
    HasState
    | Updates
    | SetsPriors
    | WeighsDocs
    | WeighsWords
    | ReplacesDocTerm
    | ReplacesWordTerm
    | HasLogFactor
    | None
)

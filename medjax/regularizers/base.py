"""What a regulariser is.

It is a NamedTuple of its data and its weights, which JAX traces, with some of these methods:

    init(key, view) -> state
    update(key, state, view) -> (state, report)       after every sweep; a report names scalars
    priors(state) -> (alpha, beta)                    in place of the fixed ones

    doc_weights(state, view, docs) -> [docs, topics]  rows that sum to 1
    word_weights(state, view) -> [words, topics]
    log_factor(state, view, docs, counts) -> [tokens, topics]

In the last, `docs` holds each token's document, and `counts` that document's present counts without
the token. If it is only an approximation, `exact_log_factor(state, view, docs, counts, topics)`
gives the true value at one topic for each token, and the sampler corrects for the difference.

A state is any tree of arrays. If it has a `coef`, [tasks, topics], that is the model's classifier.
A field called `labels`, of ±1 and 0 for unknown, guides the label-aware start.
"""

from typing import Any, NamedTuple

import jax

from medjax.corpus import Corpus
from medjax.duals.features import Features
from medjax.engines.gibbs import Counts

Regularizer = Any  # Its methods are all optional, which a Protocol cannot say.
Report = dict[str, jax.Array]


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


class Linear(NamedTuple):
    """A state that is nothing but a classifier."""

    coef: jax.Array

"""The neural topic model of Cao et al. (2015), for `engines.descent`.

A word g has topics lt(g) = sig(e_g W), from its fixed vector, and a document d has proportions
ld(d). The score lt(g) · ld(d) should be higher by a margin if d holds g than if it does not.
No table of documents is kept: each row of the paper's W1 is fitted afresh, as for a new document.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.indexing import add_to_cells, take, take_cells
from medjax.arrays.naming import saved_as
from medjax.engines.descent import LossContext
from medjax.engines.minibatches import Minibatch

MARGIN = 0.5
PRETRAINING = 1  # epochs
_MOMENTUM = 0.1


class Constants(NamedTuple):
    vectors: Any  # [words, size], of length 1
    l2: ArrayLike
    step_size: ArrayLike  # of a document's row


@saved_as("topics", "inverse")
class Weights(NamedTuple):
    topics: eqx.nn.Linear
    inverse: eqx.nn.Linear  # for pretraining


@saved_as("proportions", "words")
class NegativeSamples(NamedTuple):
    """The other documents, on average, so that one can be fitted alone."""

    proportions: jax.Array
    words: jax.Array  # lt, over the tokens that are inside the margin


@saved_as("negatives", "vectors")
class Buffers(NamedTuple):
    negatives: NegativeSamples
    vectors: jax.Array  # The weights mean nothing without them, so a checkpoint holds them.


class NTM(NamedTuple):
    n_topics: int
    n_steps: int

    def build(self, key: jax.Array, constants: Constants) -> tuple[Weights, Buffers]:
        size, keys = constants.vectors.shape[1], jax.random.split(key)
        weights = Weights(
            eqx.nn.Linear(size, self.n_topics, key=keys[0]),
            eqx.nn.Linear(self.n_topics, size, key=keys[1]),
        )
        negatives = NegativeSamples(
            *(jnp.full(self.n_topics, x, jnp.float32) for x in (1 / self.n_topics, 0.5))
        )
        return weights, Buffers(negatives, constants.vectors)

    def loss(
        self,
        weights: Weights,
        buffers: Buffers,
        constants: Constants,
        batch: Minibatch,
        now: LossContext,
    ) -> tuple[jax.Array, Buffers]:
        (words, counts, docs), (negatives, vectors) = batch.pairs, buffers
        table = jax.nn.sigmoid(logits(weights, vectors))
        rows, n_words = take(table, words), len(table)
        fitted = self.fit(lax.stop_gradient(rows), batch, negatives, constants.step_size)
        negatives = jax.tree.map(
            lambda old, new: old + _MOMENTUM * (new.mean(0) - old), negatives, fitted
        )

        shift = 1 + now.seed[0] % max(batch.n_rows - 1, 1)
        others = (docs + shift.astype(jnp.int32)) % batch.n_rows
        holds = add_to_cells(
            jnp.zeros((batch.n_rows, n_words), "u1"), docs[:, None], words, counts > 0
        )
        usable = counts * (take_cells(holds, others[:, None], words) == 0)
        gaps = take(fitted.proportions, docs) - take(fitted.proportions, others)
        hinges = jax.nn.relu(MARGIN - (rows * gaps[:, None]).sum(axis=-1))
        ranking = (usable * hinges).sum() / jnp.maximum(usable.sum(), 1)

        def reconstruction() -> jax.Array:
            return ((jax.vmap(weights.inverse)(table) - vectors) ** 2).sum() / n_words

        loss = lax.cond(now.training & (now.epoch <= PRETRAINING), reconstruction, lambda: ranking)
        return loss + constants.l2 * (weights.topics.weight**2).mean(), Buffers(negatives, vectors)

    def solve(
        self, rows: jax.Array, batch: Minibatch, negatives: NegativeSamples, step_size: ArrayLike
    ) -> jax.Array:
        """Each document's hinges against the average one, and then its ld."""
        proportions = self.fit(rows, batch, negatives, step_size).proportions
        leads = (rows * batch.by_pair(proportions - negatives.proportions)).sum(axis=-1)
        hinges = batch.by_row(batch.pairs.counts * jax.nn.relu(MARGIN - leads))
        return jnp.column_stack([hinges, proportions])

    def fit(
        self, rows: jax.Array, batch: Minibatch, negatives: NegativeSamples, step_size: ArrayLike
    ) -> NegativeSamples:
        """Each document's ld, by mirror descent on its hinges, from the mean lt of its words."""
        counts = batch.pairs.counts
        lengths = jnp.maximum(batch.by_row(counts), 1)[:, None]

        def step(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            lead = jax.nn.softmax(carry[0]) - negatives.proportions
            inside = (rows * batch.by_pair(lead)).sum(axis=-1) < MARGIN
            pull = batch.by_row(rows * (counts * inside)[..., None]) / lengths
            return carry[0] + step_size * (pull - negatives.words), pull

        flat = jnp.zeros((batch.n_rows, self.n_topics))
        row, pull = lax.fori_loop(0, self.n_steps, step, (flat, flat))
        return NegativeSamples(jax.nn.softmax(row), pull)


def logits(weights: Weights, vectors: jax.Array) -> jax.Array:
    """Of lt, [words, topics]. The vectors are scaled to entries of about 1."""
    return jax.vmap(weights.topics)(vectors * vectors.shape[1] ** 0.5)

"""Neural sparse topical coding (Peng et al. 2018), for `engines.descent`.

It is `models.stc` with the topics φ_k ∝ relu(X w_k), from fixed word vectors X. The codes are
solved for in each minibatch, so the slope for φ may hold them fixed.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays.indexing import take
from medjax.engines.descent import LossContext
from medjax.engines.minibatches import Minibatch
from medjax.models import stc


class Constants(NamedTuple):
    vectors: Any  # [words, size], of length 1
    hyper: stc.Hyper


class NSTC(NamedTuple):
    n_topics: int
    n_rounds: int  # of word and document codes; 0 if they are not tied, as in the paper

    def build(self, key: jax.Array, constants: Constants) -> tuple[eqx.nn.Linear, jax.Array]:
        """The buffer is the vectors, without which the weights mean nothing."""
        linear = eqx.nn.Linear(constants.vectors.shape[1], self.n_topics, key=key)
        alive = eqx.tree_at(lambda x: x.bias, linear, jnp.ones(self.n_topics))
        return alive, constants.vectors

    def loss(
        self,
        weights: eqx.nn.Linear,
        vectors: Any,
        constants: Constants,
        batch: Minibatch,
        _: LossContext,
    ) -> tuple[jax.Array, jax.Array]:
        rows, hyper = take(dictionary(weights, vectors), batch.pairs.words), constants.hyper
        words, codes = self.codes(lax.stop_gradient(rows), batch, hyper)
        return stc.objective(rows, batch.pairs, words, codes, hyper).mean(), vectors

    def solve(self, rows: jax.Array, batch: Minibatch, hyper: stc.Hyper) -> jax.Array:
        """Each document's objective, and then its θ_k = Σ_w s_wk φ_kw."""
        words, codes = self.codes(rows, batch, hyper)
        objective = stc.objective(rows, batch.pairs, words, codes, hyper)
        return jnp.column_stack([objective, batch.by_row(words * rows)])

    def codes(self, rows: jax.Array, batch: Minibatch, hyper: stc.Hyper) -> tuple[Any, Any]:
        """Each pair's s, and what ties those of a document."""
        counts, codes = batch.pairs.counts, jnp.zeros((batch.n_rows, self.n_topics))
        if self.n_rounds:
            codes = stc.code(rows, batch.pairs, codes, hyper, self.n_rounds - 1)
            return stc.word_codes(rows, counts, take(codes, batch.pairs.docs), hyper), codes
        # Alone, a word uses only the topic that likes it best.
        best = rows.max(axis=-1) + 1e-30
        sizes = jnp.maximum(counts / (best + hyper.word_penalty) - stc.FLOOR / best, 0)
        return jax.nn.one_hot(rows.argmax(axis=-1), self.n_topics) * sizes[..., None], codes


def dictionary(weights: eqx.nn.Linear, vectors: jax.Array) -> jax.Array:
    """φ, [words, topics]."""
    table = jax.nn.relu(jax.vmap(weights)(vectors * vectors.shape[1] ** 0.5)) + 1e-6
    return table / table.sum(axis=0)

"""The correlated topic model (Blei and Lafferty 2006), as weights on documents' topics.

θ_d = softmax(η_d) with η_d ~ N(μ, Σ), and (μ, Σ) is normal-inverse-Wishart with μ0 = 0, κ0 = 1,
ν0 = K + 2 and Ψ0 = I. A token's topic is drawn in proportion to θ_dk φ_kw: the document's weights
are θ, and its counts play no part.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy import linalg
from jax.typing import ArrayLike

from medjax.arrays import draws
from medjax.arrays.indexing import take
from medjax.arrays.naming import saved_as
from medjax.duals.features import Features, matmul, sum_over_docs
from medjax.engines.inference import Batch, assign
from medjax.regularizers.base import Report, View

_PROPOSALS = 4


@saved_as("logits", "mean", "precision", "covariance", "sweeps")
class State(NamedTuple):
    logits: jax.Array  # η, [documents, topics]
    mean: jax.Array  # μ
    precision: jax.Array  # Σ⁻¹
    covariance: jax.Array  # the posterior mean of Σ
    sweeps: jax.Array


class LogisticNormal(NamedTuple):
    """The first `warm_up` sweeps are LDA's, which finds topics sooner."""

    alpha: ArrayLike  # of those sweeps
    warm_up: ArrayLike

    def init(self, key: jax.Array, view: View) -> State:
        logits, eye = jnp.zeros(view.counts.doc_topic.shape), jnp.eye(view.n_topics)
        return State(logits, jnp.zeros(view.n_topics), eye, eye, jnp.int32(0))

    def update(self, key: jax.Array, state: State, view: View) -> tuple[State, Report]:
        logits_key, prior_key = jax.random.split(key)
        seed, counts = draws.make_seeds(logits_key, 1)[0], view.counts.doc_topic.astype(jnp.float32)
        # Without a random shift, Σ would be too narrow along the direction that softmax ignores.
        shifts = 4 * draws.uniform(seed, view.corpus.doc_places, 0)[:, None] - 2
        logits = lax.cond(
            state.sweeps <= self.warm_up,
            lambda: jnp.log(counts + self.alpha) + shifts,
            lambda: draw_logits(seed, state, counts, view.corpus.doc_places),
        )
        features = Features(logits, view.corpus.doc_lengths > 0, view.corpus.shards)
        return State(logits, *draw_prior(prior_key, features), state.sweeps + 1), {}

    def doc_term(self, state: State, view: View, docs: jax.Array, counts: jax.Array) -> jax.Array:
        return jnp.where(state.sweeps > self.warm_up, 1, counts + self.alpha)

    def doc_weights(self, state: State, view: View, docs: jax.Array) -> jax.Array:
        return jax.nn.softmax((state.sweeps > self.warm_up) * take(state.logits, docs))


def draw_logits(seed: jax.Array, state: State, counts: jax.Array, docs: jax.Array) -> jax.Array:
    """Metropolis steps on one topic's η at a time, in every document at once."""
    counts, lengths = counts.T, counts.sum(axis=1)

    def move(k: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        logits, odds = carry
        others, stiffness = 1.0 * (jnp.arange(len(logits)) != k), state.precision[k, k]
        # As sums down the columns, XLA would round these by the number of cores.
        rest, pulls = matmul(others, odds), others * state.precision[k]
        centre = state.mean[k] - (matmul(pulls, logits) - matmul(pulls, state.mean)) / stiffness
        reach = 4 * lax.rsqrt(counts[k] * (1 - counts[k] / jnp.maximum(lengths, 1)) + stiffness)

        def log_density(x: jax.Array) -> jax.Array:
            prior = stiffness * (x - centre) ** 2 / 2
            return counts[k] * x - lengths * jnp.log(rest + jnp.exp(x)) - prior

        def propose(number: jax.Array, carry: tuple[jax.Array, jax.Array]) -> Any:
            (old, before), stream = carry, 2 * (k * _PROPOSALS + number)
            new = old + reach * (2 * draws.uniform(seed, docs, stream) - 1)
            after = log_density(new)
            accepted = draws.exponential(seed, docs, stream + 1) > before - after
            return jnp.where(accepted, new, old), jnp.where(accepted, after, before)

        new, _ = lax.fori_loop(0, _PROPOSALS, propose, (logits[k], log_density(logits[k])))
        return logits.at[k].set(new), odds.at[k].set(jnp.exp(new))

    return lax.fori_loop(0, len(counts), move, (state.logits.T, jnp.exp(state.logits.T)))[0].T


def draw_prior(key: jax.Array, logits: Features) -> tuple[jax.Array, jax.Array, jax.Array]:
    """μ and Σ⁻¹ from their posterior, by Bartlett's decomposition, and the mean of Σ."""
    diagonal_seed, lower_seed, mean_seed = draws.make_seeds(key, 3)
    n_topics, weight = logits.counts.shape[1], 1 + logits.shards.sum(logits.lengths.sum())
    centre = logits.weighted_sum(lambda _, x: jnp.ones((len(x), 1)))[0] / weight
    gaps = logits._replace(counts=logits.counts - centre)
    scatter = jnp.eye(n_topics) + jnp.outer(centre, centre) + gaps.weighted_sum(lambda _, x: x)
    freedoms = n_topics + 1 + weight - jnp.arange(n_topics)
    lower = jnp.tril(
        draws.normal(lower_seed, jnp.arange(n_topics**2).reshape(scatter.shape), 0), -1
    )
    lower += jnp.diag(jnp.sqrt(2 * draws.gamma(diagonal_seed, freedoms / 2)))
    root = jnp.linalg.cholesky(scatter)
    # A column at a time, since LAPACK would split a matrix, and round it, by the number of cores.
    half = lax.map(lambda x: linalg.solve_triangular(root, x, lower=True, trans=1), lower.T)
    noise = draws.normal(mean_seed, jnp.arange(n_topics), 0)
    spread = matmul(root, linalg.solve_triangular(lower, noise, lower=True, trans=1))
    return (
        centre + spread / jnp.sqrt(weight),
        sum_over_docs(half, half),
        scatter / weight,
    )


def infer(
    rows: jax.Array, batch: Batch, mean: jax.Array, precision: jax.Array, n_steps: ArrayLike
) -> jax.Array:
    """θ of new documents, by variational EM with a normal of diagonal variance for each η."""
    bound = jnp.abs(precision).sum(axis=1)  # On the prior's curvature, so that steps are safe.

    def step(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        logits, variances = carry
        expected = assign(rows, batch, jax.nn.softmax(logits))[0]
        wanted = expected.sum(axis=1, keepdims=True) * jax.nn.softmax(logits + variances / 2)
        slope = expected - wanted - matmul(logits - mean, precision)
        change = jnp.clip(slope / (jnp.minimum(expected, wanted) + bound), -1, 1)
        return logits + change, 1 / (wanted + jnp.diag(precision))

    start = jnp.tile(mean, (len(rows), 1))
    logits, variances = lax.fori_loop(0, n_steps, step, (start, jnp.zeros_like(start)))
    return jax.nn.softmax(logits + variances / 2)

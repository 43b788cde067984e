"""A pass over (word, count) pairs that solves each document with the topics fixed.

What "solves" means is the model's: a variational E-step, or sparse coding.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import digamma, gammaln
from jax.typing import ArrayLike
from scipy import sparse

from medjax.arrays.indexing import stored, take
from medjax.arrays.sharding import widened
from medjax.engines.inference import Batch, assign
from medjax.engines.tiling import tile

_BATCH_PAIRS = 2**11  # Their rows of the topics then stay in cache through every step.
_LEAST_WEIGHT = 1e-12

# From each pair's row of the table, the batch and its documents' state, to amounts to add to each
# pair's word (a tree of [tiles, pairs, topics]), the new state, and the batch's objective.
type Solve = Callable[[jax.Array, Batch, Any], tuple[Any, Any, jax.Array]]


class Batches(NamedTuple):
    """A whole corpus. Build one with `make_batches`."""

    batch: Batch  # with a first axis of batches
    docs: jax.Array  # [batches, rows]; past the last document in unused rows
    word_totals: jax.Array  # [words]
    doc_lengths: jax.Array  # [documents]


def make_batches(counts: sparse.csr_array) -> Batches:
    width = int(np.clip(2 ** np.round(np.log2(max(counts.nnz / counts.shape[0] / 2, 1))), 4, 32))
    tiling = tile(counts.indptr, width, widened(_BATCH_PAIRS) // width)
    words, values = counts.indices.astype(np.int32), counts.data.astype(np.float32)
    totals: Any = (counts.sum(axis=axis).astype(np.float32) for axis in (0, 1))
    batch = Batch(tiling.spread(words), tiling.spread(values), tiling.owners)
    return Batches(batch, tiling.docs, *totals)  # type: ignore[arg-type]


def fold(batches: Batches, table: jax.Array, state: Any, solve: Solve) -> tuple[Any, Any, Any]:
    """Return what was added up for each word, the documents' new state, and the objective.

    `state` is a tree of arrays with a row for each document. If it is None, `solve` is given zeros.
    """

    def solved(state: Any, batch: Batch, docs: jax.Array) -> Any:
        own = jax.tree.map(lambda array: array.at[docs].get(mode="fill", fill_value=0), state)
        own = jnp.zeros((len(docs), table.shape[1])) if state is None else own
        return solve(take(table, batch.words), batch, own)

    def visit(carry: tuple[Any, Any], inputs: tuple[Batch, jax.Array]) -> Any:
        (sums, state), (batch, docs) = carry, inputs
        amounts, own, objective = solved(state, batch, docs)
        sums = jax.tree.map(
            lambda total, x: total.at[batch.words].add(x, mode="promise_in_bounds"), sums, amounts
        )
        if state is not None:
            state = jax.tree.map(lambda array, x: array.at[docs].set(x, mode="drop"), state, own)
        return (sums, state), objective

    amounts = jax.eval_shape(solved, state, *jax.tree.map(lambda x: x[0], batches[:2]))[0]
    empty = jax.tree.map(lambda _: jnp.zeros(table.shape, jnp.float32), amounts)
    (sums, state), objectives = lax.scan(visit, (empty, state), batches[:2])
    return sums, state, objectives.sum(axis=0)


def dirichlet_step(alpha: ArrayLike, n_steps: ArrayLike) -> Solve:
    """LDA's E-step, on a table of exp(E log φ). A document's state is γ - α; 0 starts it flat."""

    def solve(rows: jax.Array, batch: Batch, expected: jax.Array) -> Any:
        def step(_: int, expected: jax.Array) -> jax.Array:
            return assign(rows, batch, stored(lambda: exp_digamma(expected + alpha)))[0]

        gamma = lax.fori_loop(0, n_steps, step, expected + ~expected.any(1, keepdims=True)) + alpha
        weights = stored(lambda: exp_digamma(gamma))
        _, ratios, fit = assign(rows, batch, weights)
        lengths = gamma.sum(axis=1) - alpha * gamma.shape[1]
        words = (batch.counts * jnp.log(jnp.where(fit > 0, fit, 1))).sum()
        bound = words - (lengths * digamma(gamma.sum(axis=1))).sum() - dirichlet_kl(gamma, alpha, 1)
        amounts = rows * ratios[..., None] * take(weights, batch.docs)[:, None]
        return amounts, gamma - alpha, bound

    return solve


def dirichlet_kl(posterior: jax.Array, prior: ArrayLike, axis: int) -> jax.Array:
    """KL(Dir(posterior) ‖ Dir(prior)), summed over the distributions along `axis`."""
    totals, prior_total = posterior.sum(axis, keepdims=True), prior * posterior.shape[axis]
    expected_logs = digamma(posterior) - digamma(totals)
    cells = (posterior - prior) * expected_logs - (gammaln(posterior) - gammaln(prior))
    return cells.sum() + (gammaln(totals) - gammaln(prior_total)).sum()


def exp_digamma(x: jax.Array) -> jax.Array:
    """exp ψ(x), to 3 parts in 10⁵ and several times quicker. It never underflows to 0."""
    z = x + 2.5
    series = z + (1 / 24 - 37 / (5760 * z**2)) / z
    return jnp.maximum(series * jnp.exp(-1 / x - 1 / (x + 1) - 1 / (x + 2)), _LEAST_WEIGHT)

"""MedLDA's regulariser: a max-margin classifier, and its pull on each document's topics.

Λ_dk = (1 / N_d) Σ_l μ_dl y_dl κ_lk,    λ_d = softmax(Λ_d)
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays.indexing import for_true_entries, take
from medjax.arrays.sharding import widened
from medjax.duals import hinge
from medjax.duals.features import matmul
from medjax.duals.hinge import Solution
from medjax.regularizers.base import Report, View

MAX_PASSES = 200
_CHUNK_PAIRS = 2**9


@jax.tree_util.register_static
@dataclass(frozen=True)
class Solver:
    """The choices that shape the compiled program."""

    passes: int | None = 3  # None runs to convergence, or to MAX_PASSES
    shrink: bool = False  # whether to skip the pairs that are clear of the margin
    support_vectors: bool = False  # whether Λ is summed over them alone


class MaxMargin(NamedTuple):
    """2c Σ loss(y, κ · z̄), with the hinge loss unless `rule` says otherwise."""

    labels: jax.Array
    c: ArrayLike
    margin: ArrayLike
    rule: hinge.Rule = hinge.Hinge()
    solver: Solver = Solver()
    reach: ArrayLike | None = None  # the largest standard deviation of a dense Λ_d

    def init(self, key: jax.Array, view: View) -> Solution:
        coef = jnp.zeros((self.labels.shape[1], view.n_topics), jnp.float32)
        return Solution(jnp.zeros(self.labels.shape, jnp.float32), coef)

    def update(self, key: jax.Array, state: Solution, view: View) -> tuple[Solution, Report]:
        state, ascent = self.ascend(key, state, view)
        return state, {
            "support_vectors_per_doc": view.per_doc(jnp.count_nonzero(state.multipliers)),
            "svm_passes": ascent.passes.mean(),
            "svm_dual": ascent.dual.sum(),
        }

    def ascend(self, key: jax.Array, state: Solution, view: View) -> tuple[Solution, hinge.Ascent]:
        """The classifier phase, started from the last iteration's multipliers."""
        counts, lengths, shards = view.features
        return hinge.ascend(
            key,
            hinge.Problem(counts, lengths, self.labels, self.c, self.margin, shards),
            state.multipliers,
            max_passes=self.solver.passes or MAX_PASSES,
            tolerance=None if self.solver.passes else hinge.TOLERANCE,
            shrink=self.solver.shrink,
            rule=self.rule,
        )

    def doc_weights(self, state: Solution, view: View, docs: jax.Array) -> jax.Array:
        arguments = (state, self.labels, view.corpus.doc_lengths, docs)
        if self.solver.support_vectors:
            return support_vector_weights(*arguments)
        return dense_weights(*arguments, self.reach)


def dense_weights(
    classifier: Solution,
    labels: jax.Array,
    lengths: jax.Array,
    docs: jax.Array,
    reach: ArrayLike | None = None,
) -> jax.Array:
    """λ for `docs`, summed over every task in O(KL) a document."""
    logits = matmul(_pulls(classifier, labels, lengths, docs), classifier.coef)
    if reach is not None:
        logits /= jnp.maximum(logits.std(axis=1, keepdims=True) / reach, 1)
    return jax.nn.softmax(logits)


def support_vector_weights(
    classifier: Solution, labels: jax.Array, lengths: jax.Array, docs: jax.Array
) -> jax.Array:
    """λ for `docs`, summed over the tasks with μ > 0 alone, in O(K L_SV) a document."""
    n_tasks, n_topics = classifier.coef.shape
    pulls = _pulls(classifier, labels, lengths, docs).reshape(-1)

    def add_pairs(logits: jax.Array, pairs: jax.Array, live: jax.Array) -> jax.Array:
        pull = jnp.where(live, take(pulls, pairs), 0)[:, None]
        rows = pull * take(classifier.coef, pairs % n_tasks)
        return logits.at[pairs // n_tasks].add(rows, mode="promise_in_bounds")

    empty = jnp.zeros((len(docs), n_topics), jnp.float32)
    return jax.nn.softmax(for_true_entries(pulls != 0, widened(_CHUNK_PAIRS), add_pairs, empty))


def _pulls(
    classifier: Solution, labels: jax.Array, lengths: jax.Array, docs: jax.Array
) -> jax.Array:
    """μ_dl y_dl / N_d."""
    signed = take(classifier.multipliers, docs) * take(labels, docs)
    return signed / jnp.maximum(take(lengths, docs), 1)[:, None]

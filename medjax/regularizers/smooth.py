"""Regularisers from any differentiable loss, with the classifier fitted by optax.

Both minimise ½ ‖η‖² / ν² + c Σ_d loss(η z̄_d, y_d), and differ in how the topics feel that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
lazy import optax

from medjax.arrays.indexing import take
from medjax.duals.features import matmul
from medjax.regularizers.base import Linear, Report, View


def logistic(scores: jax.Array, labels: jax.Array) -> jax.Array:
    """For tasks that are apart: two classes, or several labels."""
    return jnp.where(labels != 0, jax.nn.softplus(-labels * scores), 0).sum(axis=1)


def softmax(scores: jax.Array, labels: jax.Array) -> jax.Array:
    """For classes that exclude one another."""
    return -jnp.where(labels > 0, jax.nn.log_softmax(scores), 0).sum(axis=1)


def _adam(steps: int) -> Any:
    return optax.adam(optax.cosine_decay_schedule(2.0, steps, alpha=0.05), b1=0.7)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Objective:
    """What is minimised, and how.

    Attributes:
        loss: maps [documents, tasks] scores and labels to each document's loss.
        optimizer: maps `steps` to an optax optimiser, which starts afresh after each sweep.
        steps: each is on the whole corpus.
    """

    loss: Callable[[jax.Array, jax.Array], jax.Array] = logistic
    optimizer: Callable[[int], Any] = _adam
    steps: int = 12

    def gradients(self, scores: jax.Array, labels: jax.Array) -> jax.Array:
        return jax.grad(lambda scores: self.loss(scores, labels).sum())(scores)

    def minimise(
        self, coef: jax.Array, view: View, labels: jax.Array, weight: ArrayLike
    ) -> tuple[Linear, Report]:
        """Go on from `coef`; `weight` is c ν²."""
        optimizer = self.optimizer(self.steps)

        def step(_: int, carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
            coef, memory = carry
            slope = view.features.weighted_sum(
                lambda docs, features: self.gradients(matmul(features, coef.T), take(labels, docs))
            )
            change, memory = optimizer.update(coef + weight * slope, memory, coef)
            return coef + change, memory

        coef = lax.fori_loop(0, self.steps, step, (coef, optimizer.init(coef)))[0]
        losses = self.loss(view.features.scores(coef), labels)
        loss = view.per_doc(jnp.where(view.corpus.doc_lengths > 0, losses, 0).sum())
        return Linear(coef), {"loss": loss}


class Smooth(NamedTuple):
    """The loss of the expected proportions, as in MedLDA: Λ_d = -(c / N_d) ηᵀ ∂loss/∂s."""

    labels: jax.Array
    c: ArrayLike
    objective: Objective = Objective()

    def init(self, key: jax.Array, view: View) -> Linear:
        return Linear(jnp.zeros((self.labels.shape[1], view.n_topics), jnp.float32))

    def update(self, key: jax.Array, state: Linear, view: View) -> tuple[Linear, Report]:
        return self.objective.minimise(state.coef, view, self.labels, self.c)

    def doc_weights(self, state: Linear, view: View, docs: jax.Array) -> jax.Array:
        scores = matmul(view.features.of(docs), state.coef.T)
        gradients = self.objective.gradients(scores, take(self.labels, docs))
        pulls = -gradients * self.c * view.features.inverse_lengths(docs)
        return jax.nn.softmax(matmul(pulls, state.coef))


class Likelihood(NamedTuple):
    """The loss as the label's negative log likelihood given the tokens' topics, as in sLDA.

    All K values of it would cost K times the tasks for each token. So its tangent proposes a topic,
    and the loss itself is needed only there and at the token's own.
    """

    labels: jax.Array
    variance: ArrayLike  # ν²
    objective: Objective = Objective()

    def init(self, key: jax.Array, view: View) -> Linear:
        return Linear(jnp.zeros((self.labels.shape[1], view.n_topics), jnp.float32))

    def update(self, key: jax.Array, state: Linear, view: View) -> tuple[Linear, Report]:
        return self.objective.minimise(state.coef, view, self.labels, self.variance)

    def log_factor(
        self, state: Linear, view: View, docs: jax.Array, counts: jax.Array
    ) -> jax.Array:
        share = view.features.inverse_lengths(docs)
        scores = matmul(counts, state.coef.T) * share
        return matmul(
            -self.objective.gradients(scores, take(self.labels, docs)) * share, state.coef
        )

    def exact_log_factor(
        self, state: Linear, view: View, docs: jax.Array, counts: jax.Array, topics: jax.Array
    ) -> jax.Array:
        sums = matmul(counts, state.coef.T) + take(state.coef.T, topics)
        scores = sums * view.features.inverse_lengths(docs)
        return -self.objective.loss(scores, take(self.labels, docs))

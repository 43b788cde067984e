"""Label terms that are Gaussian in the score s = η · z̄, given some further variables.

Each is exp(a s - b s² / 2) for a document and a task, with the prior η ~ N(0, ν² I). One sampler
of topics and of η then serves them all, and a *term* says only how a and b are drawn.
"""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy import linalg
from jax.typing import ArrayLike

from medjax.arrays.indexing import take
from medjax.arrays.naming import saved_as
from medjax.duals.features import matmul
from medjax.regularizers.base import Report, View

_LEAST_GAP = 1e-3  # of c ζ, whose inverse is a mean
_LEAST_NOISE = 1e-3  # of the labels' variance
_JITTER = 1e-5  # Keeps a precision positive definite through float32's rounding.


class Term(Protocol):
    def draw(
        self, key: jax.Array, scores: jax.Array, known: jax.Array, view: View
    ) -> tuple[jax.Array, ...]:
        """a, b and the loss, each [documents, tasks]; they are ignored where not `known`."""


class Margin(NamedTuple):
    """Gibbs MedLDA's exp(-2c max(0, ℓ - y s)) (Zhu, Chen, Perkins and Zhang 2014)."""

    signs: jax.Array
    c: ArrayLike
    margin: ArrayLike

    def draw(
        self, key: jax.Array, scores: jax.Array, known: jax.Array, view: View
    ) -> tuple[jax.Array, ...]:
        return _hinge(view.doc_keys(key), self.c, self.margin, self.signs, scores)


class Tube(NamedTuple):
    """exp(-2c max(0, |y - s| - ε)), which is a hinge on each side."""

    values: jax.Array
    c: ArrayLike
    tube: ArrayLike

    def draw(
        self, key: jax.Array, scores: jax.Array, known: jax.Array, view: View
    ) -> tuple[jax.Array, ...]:
        sides = (
            _hinge(view.doc_keys(side_key), self.c, sign * self.values - self.tube, sign, scores)
            for side_key, sign in zip(jax.random.split(key), (1, -1), strict=True)
        )
        return tuple(map(jnp.add, *sides, strict=True))


class Normal(NamedTuple):
    """sLDA's y ~ N(s, σ²), with σ² the mean squared residual (Blei and McAuliffe 2007)."""

    values: jax.Array

    def draw(
        self, key: jax.Array, scores: jax.Array, known: jax.Array, view: View
    ) -> tuple[jax.Array, ...]:
        squares = (self.values - scores) ** 2
        total, count = view.corpus.shards.sum((squares.sum(axis=0, where=known), known.sum(axis=0)))
        noise = jnp.maximum(total / jnp.maximum(count, 1), _LEAST_NOISE)
        return self.values / noise, jnp.broadcast_to(1 / noise, scores.shape), squares


@saved_as("coef", "linear", "quadratic")
class State(NamedTuple):
    coef: jax.Array  # η, [tasks, topics]
    linear: jax.Array  # a, [documents, tasks]
    quadratic: jax.Array  # b


class Augmented(NamedTuple):
    """Draws a and b, then η, after each sweep."""

    labels: jax.Array  # 0 where a pair's label is unknown
    term: Term
    variance: ArrayLike = 1.0  # ν²

    def init(self, key: jax.Array, view: View) -> State:
        pairs = jnp.zeros(self.labels.shape, jnp.float32)
        return State(jnp.zeros((pairs.shape[1], view.n_topics), jnp.float32), pairs, pairs)

    def update(self, key: jax.Array, state: State, view: View) -> tuple[State, Report]:
        term_key, coef_key = jax.random.split(key)
        known = (self.labels != 0) & (view.corpus.doc_lengths > 0)[:, None]
        drawn = self.term.draw(term_key, view.features.scores(state.coef), known, view)
        linear, quadratic, losses = (jnp.where(known, part, 0) for part in drawn)
        coef = draw_coef(coef_key, view, linear, quadratic, self.variance)
        return State(coef, linear, quadratic), {"loss": view.per_doc(losses.sum())}

    def log_factor(self, state: State, view: View, docs: jax.Array, counts: jax.Array) -> jax.Array:
        share, quadratic = view.features.inverse_lengths(docs), take(state.quadratic, docs)
        gradients = take(state.linear, docs) - quadratic * share * matmul(counts, state.coef.T)
        weights = jnp.hstack([gradients * share, -0.5 * quadratic * share**2])
        return matmul(weights, jnp.vstack([state.coef, state.coef**2]))


def draw_coef(
    key: jax.Array, view: View, linear: jax.Array, quadratic: jax.Array, variance: ArrayLike
) -> jax.Array:
    """η_l ~ N(P⁻¹ h, P⁻¹), with P = I / ν² + Σ_d b_dl z̄_d z̄_dᵀ and h = Σ_d a_dl z̄_d."""
    shifts = view.features.weighted_sum(lambda docs, _: take(linear, docs))

    def draw_task(task: tuple[jax.Array, ...]) -> jax.Array:
        weights, shift, noise = task
        gram = view.features.weighted_sum(lambda docs, x: take(weights, docs)[:, None] * x)
        root = jnp.linalg.cholesky(gram + jnp.diag(1 / variance + _JITTER * jnp.diag(gram)))
        half = linalg.solve_triangular(root, shift, lower=True)
        return linalg.solve_triangular(root, half + noise, lower=True, trans=1)

    return lax.map(draw_task, (quadratic.T, shifts, jax.random.normal(key, shifts.shape)))


def inverse_gaussian(key: jax.Array, mean: jax.Array) -> jax.Array:
    """Of shape 1, in a form that does not cancel at large means."""
    normal_key, choice_key = jax.random.split(key)
    q = mean * jax.random.normal(normal_key, mean.shape) ** 2
    ratio = 1 + q / 2 + jnp.sqrt(q + q**2 / 4)
    smaller = jax.random.uniform(choice_key, mean.shape) * (1 + ratio) < ratio
    return jnp.where(smaller, mean / ratio, mean * ratio)


def _hinge(
    keys: jax.Array, c: ArrayLike, margin: ArrayLike, signs: ArrayLike, scores: jax.Array
) -> tuple[jax.Array, ...]:
    """exp(-2c max(0, ζ)) is a mixture over λ of exp(-(λ + cζ)² / 2λ), with ζ = ℓ - y s."""
    gap = margin - signs * scores
    inverse = jax.vmap(inverse_gaussian)(keys, 1 / jnp.maximum(c * jnp.abs(gap), _LEAST_GAP))
    return (inverse * c * margin + 1) * c * signs, inverse * c**2, jnp.maximum(gap, 0)

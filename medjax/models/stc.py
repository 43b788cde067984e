"""Sparse topical coding (Zhu and Xing 2011), and with labels MedSTC. It minimises

    Σ_dw [u - x_dw log u + γ ‖s_dw - θ_d‖² + ρ ‖s_dw‖₁] + Σ_d [λ₁ ‖θ_d‖₁ + λ₂ ‖θ_d‖²]

over word codes s ≥ 0, document codes θ ≥ 0 and topics φ on the simplex, with u = s_dw · φ_w.
Word codes are never stored: they are solved for, all K at once, whenever they are needed.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.indexing import stored, take
from medjax.arrays.naming import saved_as
from medjax.duals import hinge
from medjax.duals.features import matmul
from medjax.engines import variational
from medjax.engines.inference import Batch
from medjax.engines.variational import Batches

FLOOR = 1e-3  # added to u
_LONGEST_PULL = 15  # times 1 / √γ, which is about how far a word's code is from its document's
_COMMON = 1e-3  # a share of the tokens
_ROUNDS = 2  # of word and document codes, in an iteration
_ROOT_STEPS, _DICTIONARY_STEPS, _SVM_PASSES = 3, 10, 3


class Hyper(NamedTuple):
    tie: ArrayLike  # γ
    word_penalty: ArrayLike  # ρ
    doc_penalty: ArrayLike  # λ₁
    doc_ridge: ArrayLike  # λ₂


class Supervision(NamedTuple):
    labels: jax.Array
    c: ArrayLike
    margin: ArrayLike
    label_start: ArrayLike
    rule: hinge.Rule
    overlap: ArrayLike = 0.0  # the share of each topic that is the mean of the documents it leads


@saved_as("dictionary", "codes", "classifier")
class State(NamedTuple):
    dictionary: jax.Array  # φ, [words, topics]
    codes: jax.Array  # θ, [documents, topics]
    classifier: hinge.Solution | None


class Info(NamedTuple):
    objective: jax.Array  # without the classifier's part, for each token
    sparsity: jax.Array  # the share of the word codes that are 0


def init(
    key: jax.Array, batches: Batches, supervision: Supervision | None, hyper: Hyper, n_topics: int
) -> State:
    """Topics start as noisy means of documents, and mostly of one class's if there are labels."""
    doc_key, word_key = jax.random.split(key)
    n_docs, classifier = len(batches.doc_lengths), None
    shares = jax.nn.one_hot(jax.random.randint(doc_key, (n_docs,), 0, n_topics), n_topics)
    if supervision:
        labels = supervision.labels
        sides = jnp.hstack([labels, -labels]) if labels.shape[1] == 1 else labels
        class_topics = sides[:, jnp.arange(n_topics) % sides.shape[1]] > 0
        favoured = jax.random.gumbel(doc_key, shares.shape) + 100 * class_topics
        guided = jax.nn.one_hot(favoured.argmax(axis=1), n_topics)
        shares += supervision.label_start * (guided - shares)
        classifier = hinge.Solution(jnp.zeros(labels.shape), jnp.zeros((labels.shape[1], n_topics)))

    def share_out(_: jax.Array, batch: Batch, own: jax.Array) -> Any:
        return batch.counts[..., None] * take(own, batch.docs)[:, None], own, jnp.float32(0)

    noise = jax.random.uniform(word_key, (len(batches.word_totals), n_topics))
    counts = variational.fold(batches, noise, shares, share_out)[0]
    counts += 0.1 * noise * batches.word_totals[:, None] / n_topics
    return State(counts / counts.sum(axis=0), jnp.zeros_like(shares), classifier)


def step(
    key: jax.Array,
    state: State,
    batches: Batches,
    supervision: Supervision | None,
    hyper: Hyper,
    n_topics: int,
) -> tuple[State, Info]:
    """Each of codes, topics and classifier moves to its best given the others, or toward it."""

    def solve(rows: jax.Array, batch: Batch, own: tuple[jax.Array, Any]) -> Any:
        codes, pull = own
        codes = code(rows, batch, codes, hyper, _ROUNDS - 1, pull)
        words = stored(lambda: word_codes(rows, batch.counts, take(codes, batch.docs), hyper))
        codes = _document_codes(words, batch, len(codes), hyper, pull)
        fit = (words * rows).sum(axis=-1) + FLOOR
        zeros = jnp.where(batch.counts > 0, (words == 0).mean(axis=-1), 0).sum()
        report = jnp.stack([objective(rows, batch, words, codes, hyper).sum(), zeros])
        amounts = [words * rows * (batch.counts / fit)[..., None], words]
        if supervision:
            shares = jax.nn.one_hot(codes.argmax(axis=1), n_topics)
            amounts.append(batch.counts[..., None] * take(shares, batch.docs)[:, None])
        return amounts, (codes, pull), report

    pull, classifier = None, state.classifier
    if supervision and classifier:
        pull = matmul(classifier.multipliers * supervision.labels, classifier.coef)
    sums, (codes, _), report = variational.fold(
        batches, state.dictionary, (state.codes, pull), solve
    )
    dictionary = _dictionary(state.dictionary, *sums[:2])
    if supervision and classifier:
        # Left alone, each word ends in one topic, and says nothing of other classes that use it.
        frequencies = batches.word_totals / batches.word_totals.sum()
        means = sums[2] / (frequencies[:, None] + _COMMON)  # Or every topic would open alike.
        means = jnp.where(means.any(axis=0), means / means.sum(axis=0), dictionary)
        dictionary += supervision.overlap * (means - dictionary)
        has_words = batches.doc_lengths > 0
        problem = hinge.Problem(codes, has_words & codes.any(axis=1), *supervision[:3])
        classifier, _ = hinge.ascend(
            key, problem, classifier.multipliers, _SVM_PASSES, rule=supervision.rule
        )
    n_pairs = jnp.count_nonzero(batches.batch.counts)
    info = Info(report[0] / batches.word_totals.sum(), report[1] / n_pairs)
    return State(dictionary, codes, classifier), info


def code(
    rows: jax.Array,
    batch: Batch,
    codes: jax.Array,
    hyper: Hyper,
    n_rounds: ArrayLike,
    pull: jax.Array | None = None,
) -> jax.Array:
    """Improve a batch's document codes, with the topics fixed."""

    def one_round(_: int, codes: jax.Array) -> jax.Array:
        words = word_codes(rows, batch.counts, take(codes, batch.docs), hyper)
        return _document_codes(words, batch, len(codes), hyper, pull)

    return lax.fori_loop(0, n_rounds, one_round, codes)


def word_codes(rows: Any, counts: Any, codes: Any, hyper: Hyper, n_steps: int = _ROOT_STEPS) -> Any:
    """The best s of each pair, given its tile's θ. It takes NumPy's arrays or JAX's.

    s_k = max(0, θ_k + (t φ_k - ρ) / 2γ), where t = x / u - 1. Over a fixed set of positive codes
    that is a quadratic in t, and each step solves it and finds the set again.
    """
    xp = rows.__array_namespace__()
    base, gradients = codes[:, None] - hyper.word_penalty / (2 * hyper.tie), rows / (2 * hyper.tie)
    active = rows
    for _ in range(n_steps):
        level, rise = (active * base).sum(axis=-1) + FLOOR, (active * gradients).sum(axis=-1)
        gap = level - rise
        root = xp.sqrt(gap**2 + 4 * rise * counts)
        # Of the two forms of the root, the one that does not cancel.
        ratio = xp.where(gap > 0, 2 * counts, root - gap) / xp.where(
            gap > 0, gap + root, 2 * rise + 1e-30
        )
        words = base + gradients * (ratio - 1)[..., None]
        active = xp.where(words > 0, rows, 0)
    return xp.where(counts[..., None] > 0, xp.maximum(words, 0), 0)


def objective(
    rows: jax.Array, batch: Batch, words: jax.Array, codes: jax.Array, hyper: Hyper
) -> jax.Array:
    """Each document's part."""
    fit = (words * rows).sum(axis=-1) + FLOOR
    gaps = words - take(codes, batch.docs)[:, None]
    penalties = (hyper.tie * gaps**2 + hyper.word_penalty * words).sum(axis=-1)
    pairs = jnp.where(batch.counts > 0, fit - batch.counts * jnp.log(fit) + penalties, 0)
    own = (hyper.doc_penalty * codes + hyper.doc_ridge * codes**2).sum(axis=1)
    return own.at[batch.docs].add(pairs.sum(axis=1))


def _document_codes(
    words: jax.Array, batch: Batch, n_rows: int, hyper: Hyper, pull: jax.Array | None
) -> jax.Array:
    sums, sizes = (
        jax.ops.segment_sum(x, batch.docs, n_rows)
        for x in (words.sum(axis=1), jnp.count_nonzero(batch.counts, axis=1)[:, None])
    )
    stiffness = 2 * (hyper.tie * jnp.maximum(sizes, 1) + hyper.doc_ridge)
    codes = (2 * hyper.tie * sums - hyper.doc_penalty) / stiffness
    if (
        pull is not None
    ):  # It is the hinge's slope only nearby, and a short document would run away.
        size = jnp.sqrt(hyper.tie * (pull**2).sum(axis=1, keepdims=True))
        codes += pull / jnp.maximum(stiffness, size / _LONGEST_PULL)
    return jnp.where(sizes > 0, jnp.maximum(codes, 0), 0)


def _dictionary(old: jax.Array, credit: jax.Array, use: jax.Array) -> jax.Array:
    """φ_kw = credit / (use + ν_k), with the ν that makes a topic sum to 1. That never raises it."""
    held = credit > 0
    least = jnp.where(held.any(axis=0), jnp.where(held, use, jnp.inf).min(axis=0), 0)
    use -= least  # ν may all but cancel it, so the shift that is sought is ν + least.

    def shares(shift: jax.Array) -> jax.Array:
        return jnp.where(held, credit / jnp.maximum(use + shift, credit), 0)

    def newton_step(_: int, shift: jax.Array) -> jax.Array:
        # On 1 / Σφ, which is concave, so that it climbs to the root and never passes it.
        phi = shares(shift)
        total, slope = phi.sum(axis=0), jnp.where(held, phi * (phi / credit), 0).sum(axis=0)
        return shift + total * (total - 1) / jnp.maximum(slope, 1e-30)

    start = jnp.where(held, credit - use, -1e9).max(axis=0)
    shift = lax.fori_loop(0, _DICTIONARY_STEPS, newton_step, start)
    # Weight costs nothing on a word whose codes lack the topic, so what is spare stays on those.
    idle = jnp.where(held, 0, old)
    has_idle = idle.sum(axis=0) > 1e-20
    new = shares(jnp.where(has_idle, jnp.maximum(shift, least), shift))
    spare = jnp.where(has_idle & (shift < least), jnp.maximum(1 - new.sum(axis=0), 0), 0)
    new += idle * (spare / jnp.maximum(idle.sum(axis=0), 1e-20))
    return new / new.sum(axis=0)

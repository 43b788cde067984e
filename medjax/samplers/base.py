"""What every sampler is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays.indexing import take, take_cells, used_length
from medjax.corpus import PADDING

# In both, the counts are float32 [rows, topics], and the result's entry for a topic may depend on
# the counts of that topic alone. That lets tokens of one document share a row.
type DocTerm = Callable[[jax.Array, jax.Array], jax.Array]  # (docs, C_dk)
type WordTerm = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]  # (words, C_kw, C_k)


class Tokens(NamedTuple):
    """The tokens of one round."""

    docs: jax.Array  # [tiles]; rows of the conditional's document tables, never falling
    words: jax.Array  # [tiles, lanes]; PADDING in unused slots
    topics: jax.Array  # [tiles, lanes]
    places: jax.Array  # [tiles]; their numbers in the round, on all shards together

    @property
    def real(self) -> jax.Array:
        return self.words != PADDING

    @property
    def n_used(self) -> jax.Array:
        """The tiles up to the last that holds a token. Those after it should cost nothing."""
        return used_length(self.words[:, 0] != PADDING)

    @property
    def numbers(self) -> jax.Array:
        """Each token's number in the whole round, from which its random draws are made."""
        lanes = self.words.shape[-1]
        return self.places[..., None] * lanes + jnp.arange(lanes, dtype=jnp.int32)

    def alone(self, slots: jax.Array) -> Tokens:
        """The tokens at these flat positions, each in a tile of its own. Padding becomes word 0."""
        tiles, lanes = jnp.divmod(slots, self.words.shape[1])
        words, topics = (take(field.reshape(-1, 1), slots) for field in (self.words, self.topics))
        numbers = take(self.places, tiles) * self.words.shape[1] + lanes
        return Tokens(take(self.docs, tiles), jnp.maximum(words, 0), topics, numbers)


class Conditional(NamedTuple):
    """A snapshot that defines q(z = k) ∝ (C_dk + α) λ_dk ω_wk (C_kw + β) / (C_k + Vβ).

    The counts include the tokens being resampled; each token leaves out its own. The dense sampler
    also takes a `doc_term` in place of C_dk + α, and a `word_term` in place of the last fraction.
    """

    doc_topic: jax.Array  # C_dk, [documents, topics]
    word_topic: jax.Array  # C_kw, [words, topics]
    topic_totals: jax.Array  # C_k, [topics]
    doc_weights: jax.Array  # λ_dk, [documents, topics]
    epsilon: jax.Array  # ε_d, [documents]; where the rejection sampler cuts λ. q ignores it.
    alpha: ArrayLike
    beta: ArrayLike
    n_words: ArrayLike  # V, which leaves out any padding in `word_topic`
    word_weights: jax.Array | None = None  # ω_wk, [words, topics], at most 1; None is all 1
    first_doc: ArrayLike = 0  # the corpus's number for row 0 of the document tables
    doc_term: DocTerm | None = None  # It is given rows of the document tables.
    word_term: WordTerm | None = None

    def doc_terms(self, docs: jax.Array, left_out: int = 0) -> jax.Array:
        """[docs, topics], with `left_out` tokens taken from every count."""
        counts = take(self.doc_topic, docs).astype(jnp.float32) - left_out
        return self.doc_term(docs, counts) if self.doc_term else counts + self.alpha

    def word_factors(self, words: jax.Array, topics: jax.Array) -> Any:
        return 1 if self.word_weights is None else take_cells(self.word_weights, words, topics)

    def norms(self, topics: jax.Array | None = None, left_out: ArrayLike = 0) -> jax.Array:
        """C_k + Vβ, of every topic or of those given."""
        totals = self.topic_totals if topics is None else take(self.topic_totals, topics)
        return topic_norms(totals - left_out, self.n_words, self.beta)

    def word_counts(self, words: jax.Array, topics: jax.Array) -> jax.Array:
        return take_cells(self.word_topic, words, topics).astype(jnp.float32)

    def doc_counts(self, docs: jax.Array, topics: jax.Array) -> jax.Array:
        return take_cells(self.doc_topic, docs, topics).astype(jnp.float32)


class Moves(NamedTuple):
    """Tokens that leave one topic for another, as arrays of one shape."""

    words: jax.Array
    old_topics: jax.Array
    new_topics: jax.Array
    live: jax.Array  # False for a token that stays, which must change nothing


class Tally(NamedTuple):
    """How much of a sampler's work was thrown away."""

    rejections: jax.Array
    fallbacks: jax.Array  # tokens that ran out of tries


class Sampler(NamedTuple):
    """A sampler, and the upkeep of any index that it keeps over the word-topic counts.

    Attributes:
        build_index: `(word_topic, scales) -> index`, once a sweep.
        draw: `(key, conditional, tokens, index) -> (topics, tally)`, once a round.
        update_index: `(index, moves) -> index`, after each round.
    """

    build_index: Callable[[jax.Array, jax.Array], Any]
    draw: Callable[[jax.Array, Conditional, Tokens, Any], tuple[jax.Array, Tally]]
    update_index: Callable[[Any, Moves], Any]


def topic_norms(topic_totals: jax.Array, n_words: ArrayLike, beta: ArrayLike) -> jax.Array:
    """C_k + Vβ."""
    return jnp.maximum(topic_totals, 0).astype(jnp.float32) + n_words * beta

"""A sampler for weights that depend on a document's present counts, and so differ by token."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from medjax.arrays import draws
from medjax.arrays.indexing import stored, take, take_cells
from medjax.samplers import dense
from medjax.samplers.base import Conditional, Sampler, Tally, Tokens

# Both take each token's document, and that document's counts without the token.
type LogFactor = Callable[[jax.Array, jax.Array], jax.Array]
type ExactLogFactor = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]


def sampler(log_factor: LogFactor, exact: ExactLogFactor | None = None) -> Sampler:
    return dense.sampler()._replace(draw=partial(draw, log_factor=log_factor, exact=exact))


def draw(
    key: jax.Array,
    conditional: Conditional,
    tokens: Tokens,
    _index: None,
    log_factor: LogFactor,
    exact: ExactLogFactor | None,
) -> tuple[jax.Array, Tally]:
    """Draw from the conditional times exp(`log_factor`), which is [tokens, topics].

    With `exact`, which gives the true log factor at one topic for each token, that draw is only a
    Metropolis-Hastings proposal. It ignores the token's own topic, so no normaliser is needed.
    """
    draw_key, accept_key = jax.random.split(key)
    slots = jnp.arange(tokens.words.size)
    each = tokens.alone(slots)
    docs, own = each.docs + conditional.first_doc, each.topics[:, 0]
    counts = take(conditional.doc_topic, each.docs)
    others = counts.astype(jnp.float32) - (jnp.arange(counts.shape[1]) == own[:, None])
    logits = stored(lambda: log_factor(docs, others))
    factors = stored(lambda: jnp.exp(logits - logits.max(axis=1, keepdims=True)))
    as_documents = conditional._replace(doc_topic=counts, doc_weights=factors)
    if doc_term := conditional.doc_term:
        as_documents = as_documents._replace(
            doc_term=lambda rows, counts: doc_term(take(each.docs, rows), counts)
        )
    drawn = dense.draw(draw_key, as_documents, each._replace(docs=slots))[0][:, 0]

    real, accepted = tokens.real.reshape(-1), jnp.ones(len(slots), bool)
    if exact:
        new, old = (exact(docs, others, k) - take_cells(logits, slots, k) for k in (drawn, own))
        seed = draws.make_seeds(accept_key, 1)[0]
        accepted = draws.exponential(seed, each.places, 0) >= old - new
    topics = jnp.where(real & accepted, drawn, own).reshape(tokens.topics.shape)
    return topics, Tally((real & ~accepted).sum(dtype=jnp.int32), jnp.int32(0))

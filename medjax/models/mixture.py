"""A mixture of multinomials over items: DMM if they are documents, and BTM if pairs of words.

Yin and Wang (2014); Yan, Guo, Lan and Cheng (2013).
"""

from typing import NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike
from scipy import sparse
lazy from scipy import special

from medjax.corpus import PADDING, Sequences
from medjax.engines import items as engine
from medjax.engines.items import Chain, FlatTokens, Items, Tallies, Terms

WINDOW = 15  # tokens


class Config(NamedTuple):
    n_topics: int
    n_words: int


class Hyper(NamedTuple):
    alpha: ArrayLike
    beta: ArrayLike
    carried: Tallies | None = None  # what earlier slices add to the priors
    terms: Terms = Terms()


class Info(NamedTuple):
    clusters: jax.Array  # the topics that hold an item
    moved: jax.Array  # the share of items


def init(key: jax.Array, items: Items, hyper: Hyper, config: Config) -> Chain:
    return engine.random_chain(key, items, config.n_words, config.n_topics)


def step(
    key: jax.Array, chain: Chain, items: Items, hyper: Hyper, config: Config
) -> tuple[Chain, Info]:
    chain, moved = engine.sweep(key, chain, items, *hyper)
    return chain, Info((chain.counts.items > 0).sum(), moved)


def shuffled(counts: sparse.csr_array) -> Sequences:
    """An order for documents that have lost theirs, which is the same whenever they are."""
    tokens = FlatTokens.of(counts)
    docs = np.repeat(np.arange(counts.shape[0]), np.diff(tokens.indptr))
    mixed = tokens.words.astype(np.uint32) * np.uint32(0x9E3779B9)
    mixed = (mixed + tokens.earlier.astype(np.uint32)) * np.uint32(0x85EBCA6B)
    return Sequences(tokens.words[np.argsort(docs << 32 | mixed, kind="stable")], tokens.indptr)


def biterms(sequences: Sequences, window: int = WINDOW) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of tokens that fit in a window, [pairs, 2], and the document of each.

    A document of one token gives that token, with PADDING.
    """
    words, lengths = sequences.tokens, np.diff(sequences.ends)
    docs = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    alone = np.flatnonzero(lengths[docs] == 1)
    firsts, seconds = [alone], [np.full(len(alone), PADDING, np.int32)]
    for gap in range(1, min(window, lengths.max(initial=0))):
        firsts.append(np.flatnonzero(docs[gap:] == docs[: max(len(docs) - gap, 0)]))
        seconds.append(words[firsts[-1] + gap])
    first = np.concatenate(firsts)
    return np.column_stack([words[first], np.concatenate(seconds)]), docs[first]


def document_posterior(
    word_topic: np.ndarray,
    norms: np.ndarray,
    sizes: np.ndarray,
    beta: float,
    counts: sparse.csr_array,
) -> np.ndarray:
    """DMM's p(k | d), from n_kw, n_k + Vβ and m_k + α. On the host, for the sake of float64."""
    tokens = FlatTokens.of(counts)
    logs = np.log(word_topic[tokens.words] + (beta + tokens.earlier[:, None]))
    each = np.arange(len(logs))
    logs = sparse.csr_array((np.ones(len(each)), each, tokens.indptr)) @ logs if len(each) else 0
    lengths, which = np.unique(np.diff(tokens.indptr), return_inverse=True)
    logs = logs - (special.gammaln(norms + lengths[:, None]) - special.gammaln(norms))[which]
    with np.errstate(divide="ignore"):
        return special.softmax(logs + np.log(sizes), axis=1)


def biterm_posterior(
    phi: np.ndarray, sizes: np.ndarray, sequences: Sequences, window: int
) -> np.ndarray:
    """BTM's p(k | d) up to a factor: the sum of p(k | b), from [words, topics] φ and m_k + α."""
    words, docs = biterms(sequences, window)
    firsts, seconds, is_alone = phi[words[:, 0]], phi[words[:, 1]], words[:, 1:] == PADDING
    seconds = np.where(is_alone, 1, seconds)
    weights = firsts * seconds * sizes
    entries = (1 / weights.sum(axis=1), (docs, np.arange(len(docs))))
    return sparse.csr_array(entries, shape=(len(sequences.ends) - 1, len(docs))) @ weights

"""Find the documents that are copies of one another, or nearly so."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from medjax.arrays.digests import row_hashes
from medjax.corpus import doc_frequencies

_COSINE = 0.9
_BANDS, _HASHES = 6, 3  # A pair that shares 80% of its words meets in a band 99 times in 100.
_LARGEST_SHARE, _LARGEST = 0.02, 20


def find_copies(counts: sparse.csr_array, words: Sequence[str] | None = None) -> np.ndarray:
    """For each document, the first row among its copies.

    Numbers, and words that are in one document alone, are ignored: they are a ticket's number or
    its sender. Copies then have the same words, or TF-IDF vectors with a cosine of 0.9 or more.
    """
    n_docs = counts.shape[0]
    frequencies = doc_frequencies(counts)
    telling = frequencies > 1
    if words is not None:
        telling &= ~np.fromiter(map(str.isdigit, words), bool, len(words))
    shared = counts[:, np.flatnonzero(telling)]
    hashes = row_hashes(shared)
    exact = _neighbours(np.where(hashes == 0, row_hashes(counts), hashes))
    weights = np.log((n_docs + 1) / frequencies[telling]).astype(np.float32)
    near = _near_pairs(shared, weights)
    groups = _first_rows(np.hstack([exact, near]), n_docs)
    # A long chain of similar documents is a subject, and not one text.
    is_subject = np.bincount(groups)[groups] > max(_LARGEST_SHARE * n_docs, _LARGEST)
    return np.where(is_subject, _first_rows(exact, n_docs), groups)


def _near_pairs(counts: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    """MinHash proposes pairs, and their cosine decides."""
    rows, rng = np.flatnonzero(np.diff(counts.indptr)), np.random.default_rng(0)
    proposed = [np.empty((2, 0), int)]
    for _ in range(_BANDS if rows.size else 0):
        keys = np.zeros(len(rows), np.uint64)
        for draws in rng.standard_exponential((_HASHES, len(weights)), np.float32) / weights:
            least = np.minimum.reduceat(draws[counts.indices], counts.indptr[rows])
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + least.view(np.uint32)
        proposed.append(rows[_neighbours(keys)])
    pairs = np.unique(np.hstack(proposed), axis=1)
    first, second = (counts[side] @ sparse.diags_array(weights) for side in pairs)
    lengths = np.sqrt((first * first).sum(axis=1) * (second * second).sum(axis=1))
    return pairs[:, (first * second).sum(axis=1) >= _COSINE * lengths]


def _neighbours(keys: np.ndarray) -> np.ndarray:
    """[2, pairs]: each row with the next that has its key. A key of 0 matches none."""
    order = np.argsort(keys, kind="stable")
    pairs = np.stack([order[:-1], order[1:]])
    return pairs[:, (keys[pairs[0]] == keys[pairs[1]]) & (keys[pairs[0]] != 0)]


def _first_rows(pairs: np.ndarray, n_docs: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (n_docs, n_docs))
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]

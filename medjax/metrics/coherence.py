"""How much each topic's top words occur together in a reference corpus.

`top` is a [topics, T] array of word columns, most probable first. Each score is a mean over the
topics, and NaN if there are no pairs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from medjax.corpus import Sequences

MAX_WORDS = 63  # of a topic; each takes a bit
C_V_WINDOW = 110
_SMOOTHING = 1e-12
_FEW_WORDS = 12  # Every set of so many can be listed.


class Together(NamedTuple):
    counts: np.ndarray  # [topics, T, T]: the windows that hold both words
    n_windows: int


def count(top: np.ndarray, reference: Sequences | sparse.csr_array, window: int = 0) -> Together:
    """Slide `window` tokens along each document; 0, or a shorter document, is one window.

    The work follows the top words' occurrences, and not the number or width of the windows.
    """
    if top.shape[1] > MAX_WORDS:
        raise ValueError(f"coherence takes up to {MAX_WORDS} words a topic; got {top.shape[1]}")
    if window < 0 or (window and not isinstance(reference, Sequences)):
        raise ValueError(
            "window must be 0, or positive with texts or token lists, which have order"
        )
    words, places = np.unique(top, return_inverse=True)
    edges, n_windows = _edges(words, reference, window)
    counts = np.zeros((*top.shape, top.shape[1]))
    for topic, row in enumerate(places.reshape(top.shape)):
        # An edge carries its word in its low bits, since sort is far quicker than argsort.
        marked = [edges[word].astype(np.int64) << 6 | place for place, word in enumerate(row)]
        marks = np.sort(np.concatenate(marked))
        # Between two edges, every window holds the same set of the topic's words.
        which = np.bitwise_xor.accumulate(1 << (marks[:-1] & 63))
        if len(row) <= _FEW_WORDS:
            sets = np.arange(which.max(initial=-1) + 1)
        else:
            sets, which = np.unique(which, return_inverse=True)
        holds = (sets[:, None] >> np.arange(len(row)) & 1).astype(float)
        counts[topic] = holds.T * np.bincount(which, np.diff(marks >> 6)) @ holds
    return Together(counts, n_windows)


def by_topic(score: Callable[[Together], float], together: Together) -> np.ndarray:
    """One of the scores below, for each topic alone."""
    return np.array([score(together._replace(counts=x[None])) for x in together.counts])


def pmi(together: Together) -> float:
    """A word that the reference lacks counts as occurring once."""
    return _over_pairs(_pmi(together, _SMOOTHING))


def npmi(together: Together, never: float = -1) -> float:
    """A pair that never meets scores `never`, and one that is in every window 1."""
    joint = together.counts / max(together.n_windows, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = _pmi(together, 0) / -np.log(joint)
    return _over_pairs(np.select([joint == 0, joint == 1], [never, 1], scores))


def umass(together: Together) -> float:
    """Σ log((D(w_i, w_j) + 1) / D(w_j)) over j < i, from whole documents (Mimno et al. 2011)."""
    n_words = together.counts.shape[1]
    ratios = (together.counts + 1) / _singles(together)[:, :, None]
    return _over_pairs(np.log(ratios)) * n_words * (n_words - 1) / 2


def c_v(together: Together) -> float:
    """The mean cosine of each word's NPMI vector with their sum (Röder et al. 2015)."""
    joint = np.minimum(together.counts / max(together.n_windows, 1) + _SMOOTHING, 1 - _SMOOTHING)
    vectors = _pmi(together, _SMOOTHING) / -np.log(joint)
    return float(np.mean(_unit(vectors) @ _unit(vectors.sum(axis=1))[:, :, None]))


def wesim(words: Sequence[Sequence[str]], vectors: Mapping[str, Any]) -> float:
    """The mean cosine of the pairs' word vectors. Words without one are skipped."""
    known = [[vectors[word] for word in row if word in vectors] for row in words]
    units = [_unit(np.array(rows, float)) for rows in known if len(rows) > 1]
    return float(np.mean([_over_pairs((x @ x.T)[None]) for x in units])) if units else float("nan")


def _edges(words: np.ndarray, reference: Any, window: int) -> tuple[list[np.ndarray], int]:
    """For each word, the window numbers at which it comes into view and leaves, in turn."""
    if isinstance(reference, Sequences):
        tokens, ends = reference.tokens, reference.ends
        ranks = np.full(max(tokens.max(initial=0), words.max()) + 2, -1, np.int32)
        ranks[words] = np.arange(len(words))
        at = np.flatnonzero(ranks[tokens] >= 0)
        owners = ranks[tokens[at]].astype(np.min_scalar_type(len(words)))  # For a radix sort.
        order, lengths = np.argsort(owners, kind="stable"), np.diff(ends)
        docs = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[at][order]
        sizes = np.maximum(lengths - window + 1, 1) if window else np.ones_like(lengths)
        owners, offsets, firsts = owners[order], at[order] - ends[docs], np.cumsum(sizes) - sizes
        starts = firsts[docs] + (np.maximum(offsets - window + 1, 0) if window else 0)
        stops, n_windows = firsts[docs] + np.minimum(offsets + 1, sizes[docs]), int(sizes.sum())
    else:
        present = sparse.csc_array(reference[:, words] > 0)
        owners = np.repeat(np.arange(len(words)), np.diff(present.indptr))
        starts, stops, n_windows = present.indices, present.indices + 1, reference.shape[0]
    opens = np.ones(len(owners) + 1, bool)
    opens[1:-1] = (owners[1:] != owners[:-1]) | (starts[1:] > stops[:-1])
    edges = np.column_stack([starts[opens[:-1]], stops[opens[1:]]]).reshape(-1)
    cuts = 2 * np.cumsum(np.bincount(owners[opens[:-1]], minlength=len(words)))
    return np.split(edges, cuts[:-1]), n_windows


def _singles(together: Together) -> np.ndarray:
    return np.maximum(np.diagonal(together.counts, axis1=1, axis2=2), 1)


def _pmi(together: Together, smoothing: float) -> np.ndarray:
    n_windows = max(together.n_windows, 1)
    shares = _singles(together) / n_windows
    return np.log((together.counts / n_windows + smoothing) / shares[:, None] / shares[:, :, None])


def _over_pairs(scores: np.ndarray) -> float:
    first, second = np.triu_indices(scores.shape[1], 1)
    return float(scores[:, first, second].mean()) if first.size and len(scores) else float("nan")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
